package cluster

import (
	"fmt"
	"os"
	"strings"
	"testing"

	"dnslab/internal/lab/runner"
)

// advised returns the objects in cluster/rights.yaml.
func advised(t *testing.T) (objects []map[string]any) {
	t.Helper()
	text, err := os.ReadFile("../../../../cluster/rights.yaml")
	check(t, err)
	for object := range strings.SplitSeq(string(text), "\n---\n") {
		objects = append(objects, parse(object))
	}
	return objects
}

func TestTheAdvisedRolesOnlyReadOutsideTheNamespace(t *testing.T) {
	for _, role := range advised(t)[1:] {
		if role["kind"] != "Role" {
			t.Errorf("a %s holds in every namespace", role["kind"])
		}
		for _, rule := range role["rules"].([]any) {
			reads := fmt.Sprint(at(rule, "verbs"), at(rule, "resources")) == "[get] [services]"
			if at(role, "metadata", "namespace") != "dnslab" && !reads {
				t.Errorf("%v is given outside dnslab's namespace", rule)
			}
		}
	}
}

func TestALentNamespaceHoldsOneLabAndIsLeftEmpty(t *testing.T) {
	api := newAPI(t)
	api.denied = []string{"create namespaces"}
	api.objects[namespacePath] = advised(t)[0]
	first, second := api.site(t), api.site(t)
	r := started(t, first)
	check(t, r.Seal(t.Context(), runner.Wiring{}))
	_, err := r.Provide(t.Context(), runner.Wiring{}, loadPod)
	check(t, err)

	fails(t, New(second).Start(t.Context(), runner.Wiring{}), "another lab")
	check(t, New(second).Remove(t.Context()))
	fails(t, New(first).Remove(t.Context()), "load-x is still there")
	if api.object(sealPath) == nil {
		t.Error("the seal went before the pods")
	}

	api.Lock()
	delete(api.objects, namespacePath+"/pods")
	api.Unlock()
	check(t, New(first).Remove(t.Context()))
	if len(api.objects) != 1 || api.object(namespacePath) == nil {
		t.Errorf("want only the namespace left, got %v", api.objects)
	}
	started(t, second)
}

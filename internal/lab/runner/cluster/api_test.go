package cluster

import (
	"encoding/json"
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"os"
	"path"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"

	"sigs.k8s.io/yaml"

	"dnslab/internal/lab/environment"
	"dnslab/internal/lab/image"
	"dnslab/internal/lab/runner"
	"dnslab/internal/unit"
	"dnslab/internal/x/progress"
)

func TestMain(m *testing.M) {
	patience, removalLimit = 10*time.Millisecond, time.Second
	os.Exit(m.Run())
}

const (
	namespacePath  = "/api/v1/namespaces/dnslab"
	deploymentPath = "/apis/apps/v1/namespaces/dnslab/deployments/"
	sealPath       = "/apis/networking.k8s.io/v1/namespaces/dnslab/networkpolicies/seal"
)

// fakeAPI keeps objects by their path, as a Kubernetes API with no controllers would.
type fakeAPI struct {
	*httptest.Server
	sync.Mutex
	objects map[string]map[string]any
	// openShift serves an ordinary user of it, who can only ask for projects.
	openShift bool
	// denied holds rights, such as "create pods". With stuck, nothing is ever deleted.
	denied []string
	stuck  bool
	// applied plays the controllers' part.
	applied func(name string, deployment map[string]any)
}

func parse(text string) (object map[string]any) {
	if err := yaml.Unmarshal([]byte(text), &object); err != nil {
		panic(err)
	}
	return object
}

// at follows a path of keys and indexes into an object.
func at(object any, keys ...any) any {
	for _, key := range keys {
		if i, isIndex := key.(int); isIndex {
			object = object.([]any)[i]
		} else {
			fields, _ := object.(map[string]any)
			object = fields[key.(string)]
		}
	}
	return object
}

func (f *fakeAPI) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	f.Lock()
	defer f.Unlock()
	body, _ := io.ReadAll(r.Body)
	status, reply := f.answer(r.Method, r.URL.Path, parse(string(body)))
	if status != http.StatusOK {
		reason := map[int]string{403: "Forbidden", 404: "NotFound", 409: "AlreadyExists"}[status]
		reply = map[string]any{"apiVersion": "v1", "kind": "Status", "status": "Failure", "code": status, "reason": reason, "message": reason}
	}
	w.Header().Set("Content-Type", "application/json")
	w.WriteHeader(status)
	_ = json.NewEncoder(w).Encode(reply)
}

func (f *fakeAPI) answer(method, where string, sent map[string]any) (int, map[string]any) {
	switch last := path.Base(where); {
	case where == "/apis" && f.openShift:
		return 200, parse("groups: [{name: security.openshift.io}]")
	case where == "/apis":
		return 200, parse("groups: []")
	case last == "selfsubjectaccessreviews":
		right := at(sent, "spec", "resourceAttributes")
		sent["status"] = map[string]any{"allowed": !slices.Contains(f.denied, fmt.Sprint(at(right, "verb"), " ", at(right, "resource")))}
	case last == "namespaces" && (f.openShift || slices.Contains(f.denied, "create namespaces")),
		where == namespacePath && f.openShift && (method == http.MethodDelete || f.objects[where] == nil):
		return 403, nil
	case last == "namespaces":
		f.objects[namespacePath] = sent
	case last == "projectrequests":
		f.objects[namespacePath] = parse(fmt.Sprintf("{apiVersion: v1, kind: Namespace, metadata: {annotations: {openshift.io/description: %s}}}", sent["description"]))
	case last == "pods":
		list := parse("{apiVersion: v1, kind: PodList, items: []}")
		if pod := f.objects[where]; pod != nil {
			list["items"] = []any{pod}
		}
		return 200, list
	case last == "deployments":
		items := []any{}
		for name, object := range f.objects {
			if path.Dir(name) == where && at(object, "metadata", "labels", groupLabel) != nil {
				items = append(items, object)
			}
		}
		return 200, map[string]any{"apiVersion": "apps/v1", "kind": "DeploymentList", "items": items}
	case method == http.MethodPatch:
		if f.objects[where] = sent; sent["kind"] == "Service" {
			sent["spec"].(map[string]any)["clusterIP"] = "10.96.7.7"
		} else if sent["kind"] == "Deployment" {
			f.applied(last, sent)
		}
	case method == http.MethodDelete:
		if !f.stuck {
			delete(f.objects, strings.Replace(where, "/apis/project.openshift.io/v1/projects", "/api/v1/namespaces", 1))
		}
		return 200, parse("{apiVersion: v1, kind: Status, status: Success}")
	case f.objects[where] == nil:
		return 404, nil
	default:
		return 200, f.objects[where]
	}
	return 200, sent
}

func (f *fakeAPI) object(where string) map[string]any {
	f.Lock()
	defer f.Unlock()
	return f.objects[where]
}

// podsBecome gives each Deployment a pod with a node and a status.
func (f *fakeAPI) podsBecome(node, status string) {
	f.applied = func(name string, deployment map[string]any) {
		pod := parse(fmt.Sprintf("{apiVersion: v1, kind: Pod, metadata: {name: %s-x}, spec: {nodeName: %q, containers: [{name: main}]}, status: %s}", name, node, status))
		pod["metadata"].(map[string]any)["annotations"] = at(deployment, "spec", "template", "metadata", "annotations")
		f.objects[namespacePath+"/pods"] = pod
	}
}

func newAPI(t *testing.T) *fakeAPI {
	t.Helper()
	f := &fakeAPI{objects: map[string]map[string]any{}}
	f.podsBecome("node-1", "{podIP: 10.244.0.9, containerStatuses: [{ready: true}]}")
	f.Server = httptest.NewServer(f)
	t.Cleanup(f.Close)
	return f
}

// site names the API by a context that is not the current one, which leads nowhere.
func (f *fakeAPI) site(t *testing.T) runner.Site {
	t.Helper()
	kubeconfig := filepath.Join(t.TempDir(), "config")
	check(t, os.WriteFile(kubeconfig, fmt.Appendf(nil, `
current-context: production
contexts: [{name: staging, context: {cluster: staging}}, {name: production, context: {cluster: none}}]
clusters: [{name: staging, cluster: {server: %q}}]`, f.URL), 0o600))
	return runner.Site{
		Load: environment.Load{Context: "staging", Kubeconfig: unit.File(kubeconfig)},
		Dir:  t.TempDir(), Store: &image.Store{Arch: "arm64"}, Progress: progress.New(t.Output()),
	}
}

// started is a runner after Images and Start.
func started(t *testing.T, site runner.Site) *Runner {
	t.Helper()
	r := New(site).(*Runner)
	r.loadImage, r.coreDNSImage = "dnslab/load:1", "dnslab/coredns:2"
	check(t, r.Start(t.Context(), runner.Wiring{}))
	return r
}

func check(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func fails(t *testing.T, err error, words ...string) {
	t.Helper()
	for _, word := range words {
		if err == nil || !strings.Contains(err.Error(), word) {
			t.Errorf("want an error with %q, got: %v", word, err)
		}
	}
}

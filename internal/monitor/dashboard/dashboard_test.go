package dashboard

import (
	"bytes"
	"encoding/json"
	"flag"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/goccy/go-yaml"
)

var update = flag.Bool("update", false, "rewrite grafana/dashboards")

const folder = "../../../grafana/dashboards"

func must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}

func TestFilesAreCurrent(t *testing.T) {
	files := must(Files())
	for name, want := range files {
		path := filepath.Join(folder, name)
		if *update {
			if err := os.WriteFile(path, want, 0o644); err != nil {
				t.Fatal(err)
			}
		}
		if got, _ := os.ReadFile(path); !bytes.Equal(got, want) {
			t.Errorf("%s is out of date: run go generate ./internal/monitor/dashboard", name)
		}
	}
	if found := must(os.ReadDir(folder)); len(found) != len(files) {
		t.Errorf("%d files in %s, but %d dashboards", len(found), folder, len(files))
	}
}

// The keys are those of "Provision Grafana" in Grafana's documentation. Decoding is strict, since
// Grafana ignores a misspelt key.
func TestProvisioningAgrees(t *testing.T) {
	read := func(path string, into any, options ...yaml.DecodeOption) {
		t.Helper()
		if err := yaml.UnmarshalWithOptions(must(os.ReadFile("../../../"+path)), into, options...); err != nil {
			t.Fatalf("%s: %v", path, err)
		}
	}
	var sources struct {
		APIVersion  int `yaml:"apiVersion"`
		Datasources []struct {
			Name, UID, Type, Access, URL string
			Editable                     bool
			IsDefault                    bool              `yaml:"isDefault"`
			JSONData                     map[string]string `yaml:"jsonData"`
		}
	}
	var providers struct {
		APIVersion int `yaml:"apiVersion"`
		Providers  []struct {
			Name, Type, Folder string
			AllowUIUpdates     bool `yaml:"allowUiUpdates"`
			Options            struct{ Path string }
		}
	}
	var scrape struct{ Global map[string]string }
	read("grafana/provisioning/datasources/prometheus.yaml", &sources, yaml.Strict())
	read("grafana/provisioning/dashboards/dnslab.yaml", &providers, yaml.Strict())
	read("prometheus/prometheus.yml", &scrape)

	s, p := sources.Datasources[0], providers.Providers[0]
	if sources.APIVersion != 1 || s.Name == "" || s.UID != *source.Uid || s.Type != *source.Type || s.Access != "proxy" {
		t.Errorf("the data source is not the one that the dashboards name: %+v", sources)
	}
	if got, want := s.JSONData["timeInterval"], scrape.Global["scrape_interval"]; got != want || got == "" {
		t.Errorf("timeInterval is %q, and scrape_interval %q", got, want)
	}
	if providers.APIVersion != 1 || p.Name == "" || p.Type != "file" || p.Options.Path != "/etc/grafana/dashboards" {
		t.Errorf("the provider does not read the dashboards' folder: %+v", providers)
	}
}

func TestQueriesCoverTheFiles(t *testing.T) {
	asked := 0
	for name, data := range must(Files()) {
		var d struct {
			UID         string
			Annotations struct{ List []struct{ Expr string } }
			Panels      []struct {
				Title, Description string
				Datasource         struct{ UID string }
				GridPos            struct{ X, W int }
				Targets            []struct{ Expr string }
			}
		}
		if err := json.Unmarshal(data, &d); err != nil {
			t.Fatal(err)
		}
		if d.UID+".json" != "dnslab-"+name || len(d.Annotations.List) != 2 {
			t.Errorf("%s has uid %q and %d annotations", name, d.UID, len(d.Annotations.List))
		}
		asked++
		for _, p := range d.Panels {
			asked += len(p.Targets)
			if p.Description == "" || p.Datasource.UID != "prometheus" || p.GridPos.X+p.GridPos.W > 24 || len(p.Targets) == 0 {
				t.Errorf("%s: incomplete panel %+v", name, p)
			}
		}
	}
	if len(Queries()) != asked {
		t.Errorf("%d queries listed, and %d in the files", len(Queries()), asked)
	}
	for _, q := range Queries() {
		if strings.Contains(q.PromQL, "$") {
			t.Errorf("%s, %s: a variable is left in %s", q.Dashboard, q.Title, q.PromQL)
		}
	}
}

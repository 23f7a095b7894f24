//go:build e2e

package tests

import (
	"context"
	"encoding/json"
	"fmt"
	"net"
	"net/http"
	"net/url"
	"os"
	"strconv"
	"strings"
	"testing"
	"time"

	"dnslab/internal/lab"
	"dnslab/internal/monitor/dashboard"
)

var dashboards = []string{"load", "bind", "coredns", "node", "transports", "resolver"}

func getJSON(ctx context.Context, address string, into any) error {
	request, err := http.NewRequestWithContext(ctx, http.MethodGet, address, nil)
	if err != nil {
		return err
	}
	response, err := http.DefaultClient.Do(request)
	if err != nil {
		return err
	}
	defer response.Body.Close()
	if response.StatusCode != http.StatusOK {
		return fmt.Errorf("%s: %s", address, response.Status)
	}
	return json.NewDecoder(response.Body).Decode(into)
}

// points returns the numbers that a query gives over a run, second by second.
func points(t *testing.T, prometheus, query string, o outcome) (values []float64) {
	t.Helper()
	var reply struct {
		Data struct{ Result []struct{ Values [][2]any } }
	}
	parameters := url.Values{"query": {query}, "step": {dashboard.Step.String()},
		"start": {o.run.Started.Format(time.RFC3339)}, "end": {o.run.Finished.Add(2 * time.Second).Format(time.RFC3339)}}
	if err := getJSON(t.Context(), prometheus+"/api/v1/query_range?"+parameters.Encode(), &reply); err != nil {
		t.Fatal(err)
	}
	for _, series := range reply.Data.Result {
		for _, point := range series.Values {
			if value, err := strconv.ParseFloat(fmt.Sprint(point[1]), 64); err == nil && point[1] != "NaN" {
				values = append(values, value)
			}
		}
	}
	return values
}

// ownStudies holds the scenarios that fill the dashboards which the smoke run of bind-coredns leaves empty. A scraped
// rate needs two scrapes, and so 5 s.
var ownStudies = map[string]string{
	"dnslab-transports": `
  - id: knot-resolver
    load: {engine: native, target: knot-resolver, transport: dot, rate: 200, connections: 10, lifetime: 1s, duration: 5s}
  - id: dnsdist
    load: {engine: native, target: dnsdist, transport: doh, rate: 200, connections: 10, lifetime: 1s, duration: 5s}`,
	"dnslab-bind": `
  - id: authority
    load: {engine: native, target: bind, transport: tcp, rate: 200, connections: 10, duration: 6s}
  - id: resolver
    servers:
      bind-resolver: {upstream: internet, validate: true, count_verifications: true}
      internet: {zones: 50}
    load: {engine: native, target: bind-resolver, rate: 100, duration: 4s}
    expect: {rcodes: [NOERROR, NXDOMAIN]}`,
	"dnslab-resolver": `
  - id: unbound
    servers:
      unbound: {upstream: internet, validate: true, count_verifications: true}
      internet: {zones: 50}
    load: {engine: native, target: unbound, rate: 100, duration: 4s}
    expect: {rcodes: [NOERROR, NXDOMAIN]}`,
}

func TestEveryPanelHasData(t *testing.T) {
	_, state := theLab(t)
	byDashboard := map[string][]dashboard.Query{}
	for _, q := range dashboard.Queries() {
		byDashboard[q.Dashboard] = append(byDashboard[q.Dashboard], q)
	}
	if len(byDashboard) != len(dashboards) {
		t.Fatalf("%d dashboards have queries", len(byDashboard))
	}
	for uid, queries := range byDashboard {
		t.Run(uid, func(t *testing.T) {
			var o outcome
			if scenarios, ok := ownStudies[uid]; ok {
				o = bench(t, 0, studyFile(t, scenarios))
			} else {
				o = smoke(t)
			}
			for _, q := range queries {
				if len(points(t, state.Prometheus, q.PromQL, o)) == 0 {
					t.Errorf("no data for %+v", q)
				}
			}
		})
	}
}

func TestLiveFiguresAreTheStoredOnes(t *testing.T) {
	o := smoke(t)
	_, state := theLab(t)
	query := `max_over_time(dnslab_load_answered_total{study="bind-coredns", scenario="direct-dot"}[5s])`
	var most float64
	for _, value := range points(t, state.Prometheus, query, o) {
		most = max(most, value)
	}
	if want := o.scenario(t, "direct-dot").Answered; int64(most) != want {
		t.Errorf("Prometheus has %.0f answers, and the run %d", most, want)
	}
}

func TestPrometheusIsNotNeeded(t *testing.T) {
	t.Cleanup(func() { sh(t, program, "up") })
	for _, verb := range []string{"pause", "kill"} {
		sh(t, "docker", verb, lab.Service("prometheus"))
		dir := t.TempDir()
		output := dnslab(t, 0, "bench", "--out", dir, studyFile(t, "\n- {id: a, load: {rate: 200}}"))
		o := open(t, dir)
		if agrees(t, o.scenario(t, "a"), "bind"); len(o.run.Trials) != 1 || !strings.Contains(output, "results are not affected") {
			t.Errorf("after docker %s, %d trials:\n%s", verb, len(o.run.Trials), output)
		}
	}
}

func TestPrometheusKeepsItsDataOnAnotherPort(t *testing.T) {
	o := bench(t, 0, studyFile(t, "\n- {id: kept, load: {rate: 200}}"))
	_, before := theLab(t)
	sh(t, "docker", "stop", lab.Service("prometheus"))
	other, err := net.Listen("tcp4", strings.TrimPrefix(before.Prometheus, "http://"))
	must(t, err)
	defer other.Close()
	dnslab(t, 0, "up")
	_, after := theLab(t)
	if kept := points(t, after.Prometheus, `dnslab_load_answered_total{scenario="kept"}`, o); len(kept) == 0 || after.Prometheus == before.Prometheus {
		t.Errorf("Prometheus went from %s to %s, and has %v", before.Prometheus, after.Prometheus, kept)
	}
}

func TestGrafana(t *testing.T) {
	_, state := theLab(t)
	if why := state.Missing["grafana"]; why != "" {
		if os.Getenv("DNSLAB_REQUIRE_GRAFANA") != "" {
			t.Fatal(why)
		}
		t.Skip(why)
	}
	l, _ := theLab(t)
	password, err := os.ReadFile(l.GrafanaPassword())
	must(t, err)
	for password, right := range map[string]bool{"admin": false, strings.TrimSpace(string(password)): true} {
		address := strings.Replace(state.Grafana, "//", "//admin:"+password+"@", 1)
		if err := getJSON(t.Context(), address+"/api/admin/settings", new(any)); (err == nil) != right {
			t.Errorf("logging in with the right password, %v: %v", right, err)
		}
	}
	o := smoke(t)
	for _, name := range dashboards {
		eventually(t, "the dashboard "+name, func(ctx context.Context) error {
			var reply struct{ Dashboard struct{ Panels []any } }
			if err := getJSON(ctx, state.Grafana+"/api/dashboards/uid/dnslab-"+name, &reply); err != nil || len(reply.Dashboard.Panels) > 0 {
				return err
			}
			return fmt.Errorf("%s has no panels", name)
		})
	}
	// As a panel asks: anonymously, through the provisioned data source.
	body := fmt.Sprintf(`{"from": "%d", "to": "%d", "queries": [{"refId": "A", "datasource": {"uid": "prometheus"},
		"expr": "dnslab_load_answered_total", "range": true, "intervalMs": 1000, "maxDataPoints": 1000}]}`,
		o.run.Started.UnixMilli(), o.run.Finished.UnixMilli())
	response, err := (&http.Client{Timeout: time.Minute}).Post(state.Grafana+"/api/ds/query", "application/json", strings.NewReader(body))
	if err != nil {
		t.Fatal(err)
	}
	defer response.Body.Close()
	var reply json.RawMessage
	if err := json.NewDecoder(response.Body).Decode(&reply); err != nil || !strings.Contains(string(reply), "direct-dot") {
		t.Errorf("Grafana gave %s, %v: %.500s", response.Status, err, reply)
	}
}

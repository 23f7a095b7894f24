package connections

import (
	"encoding/json"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"

	"dnslab/internal/analysis/derive"
	"dnslab/internal/analysis/plot"
	"dnslab/internal/record/acted"
)

const own = `{"started": "1970-01-01T00:00:00Z", "sessions": [
	{"program": "dnscrypt-proxy", "version": "2.1", "suffix": "-p.w.test", "every_seconds": 1, "asked": 3, "answered": 2, "connections": [
		{"port": 1, "from_seconds": 0, "to_seconds": 5, "closed_by": "server", "how": "RST"},
		{"port": 2, "from_seconds": 6, "to_seconds": 7, "closed_by": "client", "how": "FIN"},
		{"port": 3, "from_seconds": 8, "to_seconds": 19}]},
	{"program": "chromium", "suffix": "-c.w.test", "every_seconds": 1, "connections": [{"port": 4, "from_seconds": 0, "to_seconds": 9}]}]}`

const trace = `{"queries": [
	{"at": 1, "port": 1, "transport": "doh", "name": "0-p.w.test"},
	{"at": 2, "port": 1, "transport": "doh", "name": "vendor.example"},
	{"at": 6, "port": 2, "transport": "doh", "name": "1-p.w.test"}]}`

func input(id string, traces map[string]json.RawMessage) derive.Input {
	return derive.Input{ID: id, Trials: []derive.Trial{{Actors: map[string]acted.Record{acted.ClientKind: {Own: []byte(own), Traces: traces}}}}}
}

func TestTimelineAndTables(t *testing.T) {
	got, err := Kind.Derive([]byte(`{"rows": 2}`), []derive.Input{input("traced", map[string]json.RawMessage{"dnsdist": []byte(trace)}), input("bare", nil)})
	if err != nil || len(got.Plots) != 2 || len(got.Tables) != 3 || got.Plots[0].Title != "Chromium" || len(got.Plots[1].Tracks) != 2 {
		t.Fatalf("got %+v, %v; want a panel and a list for each program, and an overview", got, err)
	}
	for _, diff := range []string{
		cmp.Diff(plot.Track{Name: "traced", Spans: []plot.Span{
			{From: 0, To: 5, Kind: "Closed by the server (RST)", Label: "2 queries"},
			{From: 6, To: 7, Kind: "Closed by the client (FIN)", Label: "1 query"},
			{From: 8, To: 19, Kind: "Still open at the end", Label: "0 queries"},
		}}, got.Plots[1].Tracks[0]),
		cmp.Diff([][]string{
			{"dnscrypt-proxy: traced", "3", "2", "2", "3", "1", "1", "1", "1"},
			{"dnscrypt-proxy: bare", "3", "–", "2", "3", "1", "1", "1", "1"},
		}, got.Tables[0].Rows[2:]),
		cmp.Diff([][]string{
			{"traced", "0.00", "5.00", "2", "server", "RST"},
			{"traced", "8.00", "19.00", "0", "still open", "–"},
			{"traced: 1 shorter", "", "", "", "", ""},
			{"bare", "0.00", "5.00", "–", "server", "RST"},
		}, got.Tables[2].Rows[:4]),
	} {
		if diff != "" {
			t.Error(diff)
		}
	}
	if notes := strings.Join(got.Notes, " "); !strings.Contains(notes, `"2.1"`) || !strings.Contains(notes, "trace on") {
		t.Errorf("the notes lack the version, or why some queries are not counted: %s", notes)
	}
}

func TestScenarioWithoutClients(t *testing.T) {
	_, err := Kind.Derive(nil, []derive.Input{{ID: "udp", Trials: []derive.Trial{{}}}})
	if err == nil || !strings.Contains(err.Error(), "udp runs no real client") {
		t.Errorf("got %v", err)
	}
}

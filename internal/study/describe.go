package study

import (
	"encoding/json"
	"fmt"
	"io"
	"maps"
	"path/filepath"
	"slices"
	"strings"
	"text/tabwriter"

	"github.com/samber/lo"

	"dnslab/internal/catalog"
	"dnslab/internal/plan"
)

// Describe writes what a run of the plan would do.
func Describe(w io.Writer, p plan.Plan) {
	fmt.Fprintf(w, "%s, profile %s", p.Study, p.Profile)
	if p.Title != p.Study {
		fmt.Fprint(w, ": ", p.Title)
	}
	table := tabwriter.NewWriter(w, 0, 0, 2, ' ', 0)
	fmt.Fprintln(table, "\n\nSCENARIO\tTRIALS\tLOAD\tSERVERS")
	for _, s := range p.Scenarios {
		fmt.Fprintf(table, "%s\t%d x %s\t%s\t%s\n", s.ID, s.Repeats, s.Load.Duration, describeLoad(s), describeServers(s))
	}
	table.Flush()
	fmt.Fprintln(w)
	for _, r := range p.Refused {
		fmt.Fprintf(w, "Skipped: %s: %s\n", r.ID, strings.ReplaceAll(r.Reason, "\n", "; "))
	}
	for _, b := range p.Blocks {
		ids := lo.Uniq(lo.Map(b.Arms, func(id string, _ int) string { return plan.Original(id) }))
		fmt.Fprintf(w, "Side by side, %s: %s\n", b.Way.Words(), strings.Join(ids, ", "))
	}
	if p.Control != "" {
		fmt.Fprintf(w, "Control: %s against a copy of itself\n", plan.Original(p.Control))
	}
	for _, a := range p.Analyses {
		fmt.Fprintf(w, "Analysis: %s (%s of %s)\n", a.ID, a.Kind, count(len(a.Of), "input"))
	}
	if p.Scale != nil {
		fmt.Fprintf(w, "The capacity of the server of %s is measured first", p.Scale.Scenario)
		if p.Scale.Share > 0 {
			fmt.Fprintf(w, ", and the replays are slowed to at most %s of it", p.Scale.Share)
		}
		fmt.Fprintln(w, ".")
	}
	if len(p.LeftOut) > 0 {
		fmt.Fprintf(w, "Left out: %s.\n", count(len(p.LeftOut), "scenario"))
	}
	fmt.Fprintf(w, "%s, about %s.\n", Contents(p), plan.Roughly(p.Estimate()))
}

// Contents counts what the plan holds, in words.
func Contents(p plan.Plan) string {
	parts := []string{count(len(p.Scenarios), "scenario"), count(len(p.OwnTrials()), "trial")}
	if len(p.Claims) > 0 {
		parts = append(parts, count(len(p.Claims), "claim"))
	}
	if len(p.Thresholds) > 0 {
		parts = append(parts, count(len(p.Thresholds), "threshold"))
	}
	return strings.Join(parts, ", ")
}

func count(n int, noun string) string {
	if n != 1 {
		noun += "s"
	}
	return fmt.Sprint(n, " ", noun)
}

func describeLoad(s plan.Scenario) string {
	l := s.Load
	parts := []string{l.Engine + " over " + l.Over()}
	add := func(when bool, text ...any) {
		if when {
			parts = append(parts, fmt.Sprint(text...))
		}
	}
	if s.Search != nil {
		add(true, "search from ", s.Search.From, "/s to ", s.Search.To, "/s")
	}
	if l.Engine == plan.NoEngine {
		parts[0] = "no load"
	}
	add(l.Rate > 0, l.Rate, "/s")
	add(s.ClosedLoop(), "closed loop")
	if r := l.Replay; r != nil {
		add(r.Synthetic == nil, "replay")
		if r.Synthetic != nil {
			add(true, "synthetic replay of ", r.Synthetic.Rate, "/s")
		}
		add(r.OneIn > 1, "1 client in ", r.OneIn)
	}
	if l.Fit != nil {
		add(true, "at most ", l.Fit.Times, " times ", l.Fit.To)
	}
	add(l.Connections > 0, count(l.Connections, "connection"))
	add(l.InFlight > 0, l.InFlight, " in flight")
	add(l.Queries != "", filepath.Base(string(l.Queries)))
	add(l.List != "", "list ", l.List)
	add(l.HoldIdle, "held idle")
	add(l.Lifetime > 0, "lifetime ", l.Lifetime)
	add(l.QueriesPerConnection > 0, l.QueriesPerConnection, " a connection")
	add(l.RandomLabel, "random labels")
	add(l.ReconnectAt > 0, "reconnect at ", l.ReconnectAt)
	add(s.Pods > 1, count(s.Pods, "pod"))
	add(s.RTT > 0, "rtt ", s.RTT)
	add(s.UpstreamRTT > 0, "upstream rtt ", s.UpstreamRTT)
	add(s.ColdStart, "cold start")
	add(s.Restart && !s.ColdStart, "restart")
	add(len(s.Phases) > 0, count(len(s.Phases), "phase"))
	for _, name := range slices.Sorted(maps.Keys(s.Loads)) {
		add(true, "load ", name)
	}
	for _, name := range slices.Sorted(maps.Keys(s.Actors)) {
		add(true, "actor ", name)
	}
	return strings.Join(parts, ", ")
}

// describeServers gives the path, with the settings that differ from each server's defaults.
func describeServers(s plan.Scenario) string {
	var path []string
	if s.Own() {
		path = []string{s.Load.Target}
	}
	for _, name := range s.Path() {
		var usual, given map[string]any
		defaults, _ := json.Marshal(catalog.Servers[name].Defaults())
		if json.Unmarshal(defaults, &usual) != nil || json.Unmarshal(s.Servers[name], &given) != nil {
			given = nil
		}
		files := settingsFiles(name, s.Servers[name])
		for _, key := range slices.Sorted(maps.Keys(given)) {
			switch value := fmt.Sprint(given[key]); {
			case value == fmt.Sprint(usual[key]):
			case files[key] != "":
				name += " " + key + "=" + filepath.Base(value)
			case strings.ContainsAny(value, " \t\n"):
				name += " " + key + "=..."
			default:
				name += " " + key + "=" + value
			}
		}
		path = append(path, name)
	}
	text := strings.Join(path, " > ")
	if s.Instance > 1 {
		text += fmt.Sprint(", instance ", s.Instance)
	}
	for _, key := range slices.Sorted(maps.Keys(s.Host)) {
		text += fmt.Sprintf(", host %s=%d", key, s.Host[key])
	}
	return text
}

package study

import (
	"encoding/json"
	"fmt"
	"io"
	"maps"
	"math"
	"path/filepath"
	"slices"
	"strings"
	"text/tabwriter"
	"time"

	"dnslab/internal/load"
	"dnslab/internal/server/servers"
)

const (
	// loadOverhead is the time around each load: configuring, draining and reading counters.
	loadOverhead = 800 * time.Millisecond
	restartTime  = time.Second
	// actorOverhead is for starting and ending an actor's programs.
	actorOverhead = time.Second
	// scaleTime is that of measuring the host's capacity.
	scaleTime = 5 * time.Second
)

// Estimate returns about how long one trial takes.
func (s Scenario) Estimate() time.Duration {
	l := s.Load
	once := l.Warmup.Std() + l.Duration.Std() + loadOverhead
	if s.Restart || s.ColdStart {
		once += restartTime
	}
	if len(s.Actors) > 0 {
		once += actorOverhead
	}
	overhead := loadOverhead
	if s.Own() {
		// Such a server gets a second's rest before each load.
		once, overhead = once+time.Second, overhead+time.Second
	}
	if s.Search != nil {
		// Doubling gets about two thirds of the way up the range. Then the gap is halved, and the result confirmed.
		steps := math.Ceil(math.Log2(float64(s.Search.To/s.Search.From))*2/3) + math.Ceil(-math.Log2(float64(s.Search.Precision)))
		return time.Duration(steps)*(s.Search.Step.Std()+overhead) + 2*once
	}
	if l.Engine != NoEngine && l.Transport == load.UDP && l.Rate == 0 && l.Replay == nil {
		// A closed loop overfills the socket buffer, and the engine waits for what was dropped.
		// That happens at the start, and again each time that those queries time out.
		once += l.Timeout.Std() - (l.Warmup+l.Duration).Std()%max(l.Timeout.Std(), 1)
	}
	return once
}

// Estimate returns about how long all the trials take.
func (p Plan) Estimate() time.Duration {
	each := map[string]time.Duration{}
	for _, s := range p.Scenarios {
		each[s.ID] = s.Estimate()
	}
	var total time.Duration
	if p.Scale != nil {
		total = scaleTime
	}
	for _, trial := range p.Trials {
		total += min(each[trial.Scenario], math.MaxInt64-total)
	}
	return total
}

// Roughly writes an estimate with no more precision than it has.
func Roughly(d time.Duration) string {
	switch minutes := int(d.Round(time.Minute).Minutes()); {
	case d < 100*time.Second:
		return fmt.Sprintf("%.0f s", d.Seconds())
	case minutes < 60:
		return fmt.Sprintf("%d min", minutes)
	default:
		return fmt.Sprintf("%d h %02d min", minutes/60, minutes%60)
	}
}

// Describe writes what a run of the plan would do.
func (p Plan) Describe(w io.Writer) {
	fmt.Fprintf(w, "%s, profile %s", p.Study, p.Profile)
	if p.Title != p.Study {
		fmt.Fprint(w, ": ", p.Title)
	}
	table := tabwriter.NewWriter(w, 0, 0, 2, ' ', 0)
	fmt.Fprintln(table, "\n\nSCENARIO\tTRIALS\tLOAD\tSERVERS")
	for _, s := range p.Scenarios {
		fmt.Fprintf(table, "%s\t%d x %s\t%s\t%s\n", s.ID, s.Repeats, s.Load.Duration, s.describeLoad(), s.describeServers())
	}
	table.Flush()
	fmt.Fprintln(w)
	for _, r := range p.Refused {
		fmt.Fprintf(w, "Skipped: %s: %s\n", r.ID, strings.ReplaceAll(r.Reason, "\n", "; "))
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
	fmt.Fprintf(w, "%s, about %s.\n", p.Contents(), Roughly(p.Estimate()))
}

// Contents counts what the plan holds, in words.
func (p Plan) Contents() string {
	parts := []string{count(len(p.Scenarios), "scenario"), count(len(p.Trials), "trial")}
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

func (s Scenario) describeLoad() string {
	l := s.Load
	parts := []string{l.Engine + " over " + string(l.Transport)}
	add := func(when bool, text ...any) {
		if when {
			parts = append(parts, fmt.Sprint(text...))
		}
	}
	if s.Search != nil {
		add(true, "search from ", s.Search.From, "/s to ", s.Search.To, "/s")
	}
	if l.Engine == NoEngine {
		parts[0] = "no load"
	}
	add(l.Rate > 0, l.Rate, "/s")
	add(l.Rate == 0 && s.Search == nil && l.Replay == nil && !l.HoldIdle && l.Engine != NoEngine, "closed loop")
	if r := l.Replay; r != nil {
		add(r.Synthetic == nil, "replay")
		if r.Synthetic != nil {
			add(true, "synthetic replay of ", r.Synthetic.Rate, "/s")
		}
		add(r.OneIn > 1, "1 client in ", r.OneIn)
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
func (s Scenario) describeServers() string {
	var path []string
	if s.Own() {
		path = []string{s.Load.Target}
	}
	for _, name := range servers.Path(s.Load.Target, s.Servers) {
		var usual, given map[string]any
		defaults, _ := json.Marshal(servers.All[name].Settings())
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
	for _, key := range slices.Sorted(maps.Keys(s.Host)) {
		text += fmt.Sprintf(", host %s=%d", key, s.Host[key])
	}
	return text
}

package report

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"strings"

	"al.essio.dev/pkg/shellescape"
	"github.com/samber/lo"

	"dnslab/internal/analysis"
	"dnslab/internal/metric"
	"dnslab/internal/plan"
	"dnslab/internal/record"
	"dnslab/internal/unit"
	"dnslab/internal/x/check"
)

// detail is all that is needed to check one scenario, or to run it by hand.
type detail struct {
	Anchor, ID, Title, Limit string
	// Warnings are given in full among the study's.
	Warnings                                 []warningGroup
	Load                                     []fact
	Trials, Steps, Parts, Metrics, Resources table
	Listings                                 []listing
}

// listing is a command, a configuration file or a log. One that an earlier scenario had too has no
// Value, and the Anchor of that one.
type listing struct {
	fact
	Anchor string
}

func detailsOf(subjects []subject, warnings []warningGroup, anchors names) (all []detail) {
	listed := map[string]string{}
	for _, s := range subjects {
		// Each trial of a scenario has the same configuration. Prefer one that ran to its end.
		shown := lo.FirstOr(s.valid, s.trials[0])
		d := detail{
			Anchor: s.anchor, ID: s.ID, Title: s.Title, Limit: s.Limit.Text.String(),
			Warnings: lo.Filter(warnings, func(g warningGroup, _ int) bool { return s.Warned(g.kind) }),
			Load:     loadFacts(s, shown), Trials: trialsTable(s), Steps: stepsTable(s), Parts: partsTable(s),
			Resources: resourcesTable(s, shown), Metrics: allMetrics(s),
		}
		for _, f := range listings(s, shown) {
			if anchor, has := listed[f.Value]; has && strings.Contains(f.Value, "\n") {
				d.Listings = append(d.Listings, listing{fact{Name: f.Name}, anchor})
				continue
			}
			listed[f.Value] = anchors.take(s.anchor, f.Name)
			d.Listings = append(d.Listings, listing{f, listed[f.Value]})
		}
		all = append(all, d)
	}
	return all
}

// offered describes a load's pace.
func offered(l plan.Load) string {
	switch r := l.Replay; {
	case r != nil:
		text, speed := "as in the capture", cmp.Or(r.Speed, 1)
		if speed != 1 {
			text += ", at " + unit.Number(speed) + " times its speed"
		}
		if r.Synthetic != nil {
			text = "synthetic traffic of " + count(speed*float64(r.Synthetic.Rate)) + " queries/s"
		}
		if r.OneIn > 1 {
			text += ", of which one client in " + count(r.OneIn) + " is kept"
		}
		return text
	case l.HoldIdle:
		return "one query on each connection, which then stays idle"
	case l.Rate > 0:
		return count(float64(l.Rate)) + " queries/s"
	}
	return "as fast as answers come"
}

func loadFacts(s subject, shown *record.Trial) []fact {
	var all []fact
	add := func(when bool, name, value string) {
		if when {
			all = append(all, fact{name, value})
		}
	}
	l := s.planned.Load
	// The trial has the rate that was sent, which differs from the plan's where it was scaled.
	l.Replay = cmp.Or(shown.Spec.Replay, l.Replay)
	if l.Fit != nil {
		l.Rate = cmp.Or(shown.Spec.Rate, l.Rate)
	}
	pace := offered(l)
	if search := s.planned.Search; search != nil {
		pace = fmt.Sprintf("a search from %s to %s queries/s, for loss within %s and p99 within %s",
			count(float64(search.From)), count(float64(search.To)), percent(new(100*float64(search.Loss))), search.P99)
	}
	if window := shown.Outcome.Window; window > 0 {
		pace += ", at most " + count(window) + " in flight"
	}
	add(s.NoLoad, "Load", fmt.Sprintf("none: the actors ran for %s, with %s as the server", l.Duration, l.Target))
	add(!s.NoLoad, "Load", fmt.Sprintf("%s to %s over %s", l.Engine, l.Target, l.Over()))
	add(l.Replay != nil, "Clients", lo.Ternary(shown.Spec.Sources.IsValid(), "each has a source address of its own", "share the address of their pod"))
	add(!s.NoLoad, "Offered", pace)
	add(!s.NoLoad, "Timing", fmt.Sprintf("%s measured after %s of warm-up; a query is lost after %s", l.Duration, l.Warmup, l.Timeout))
	for _, name := range slices.Sorted(maps.Keys(s.planned.Loads)) {
		further := s.planned.Loads[name]
		// A fit may have lowered the rate.
		if sent := shown.Loads[name].Spec; sent.Transport != "" {
			further.Rate, further.Replay = sent.Rate, sent.Replay
		}
		add(true, "Load "+name, fmt.Sprintf("over %s from %s for %s: %s", further.Transport, further.Start, further.Duration, offered(further.Load)))
	}
	for _, phase := range s.planned.Phases {
		add(true, "Phase "+phase.Name, fmt.Sprintf("%s to %s", phase.From, phase.To))
	}
	for _, name := range slices.Sorted(maps.Keys(s.planned.Actors)) {
		add(true, "Actor "+name, string(s.planned.Actors[name]))
	}
	for _, f := range s.planned.Faults {
		add(true, fmt.Sprint("Fault at ", f.At), f.Planned())
	}
	if t := shown.Outcome.Together; t != nil {
		add(true, "Pods", fmt.Sprintf("%d, which started within %s ms (± %s) of each other in round %d", len(t.Sent),
			unit.Number(t.SkewMS), unit.Number(t.WithinMS), shown.Round))
	}
	c := shown.Outcome.Connections
	add(c.Opened > 0, "Connections", fmt.Sprintf("%s opened in round %d", count(c.Opened), shown.Round))
	add(c.Resumed > 0, "Resumed sessions", fmt.Sprintf("%s in round %d", count(c.Resumed), shown.Round))
	if s.Connection != nil {
		add(true, "Each connection", connectionWords(s.Connection))
	}
	add(l.ReconnectAt > 0, "Reconnection", "all connections at once, at "+l.ReconnectAt.String())
	add(s.planned.RTT > 0, "Round trip", s.planned.RTT.String()+" added")
	add(s.planned.UpstreamRTT > 0, "Upstream round trip", s.planned.UpstreamRTT.String()+" added between CoreDNS and BIND")
	add(l.List != "", "Queries", "the zone's list "+l.List)
	add(l.RandomLabel, "Names", "each has a new random label")
	add(s.planned.Restart && !s.planned.ColdStart, "Restart", "the server was restarted and primed before each trial")
	add(l.Queries != "", "Queries", string(l.Queries))
	add(s.planned.ColdStart, "Cold start", "the servers were restarted before each trial")
	add(len(s.planned.Host) > 0, "Host settings", listed(s.planned.Host))
	add(len(s.Rcodes) > 0, "Response codes", listed(s.Rcodes)+" (without warm-up)")
	add(len(s.Replies) > 0, "Replies of note", listed(s.Replies)+" (without warm-up)")
	for _, name := range slices.Sorted(maps.Keys(s.Servers)) {
		add(len(s.Servers[name].Counters) > 0, "Counted by "+name, listed(s.Servers[name].Counters)+" (with warm-up)")
	}
	add(len(s.Exported) > 0, "Counted by its exporter", listed(s.Exported)+" (with warm-up and other clients)")
	return all
}

func trialsTable(s subject) table {
	t := table{Head: []string{"Round", "Capacity, queries/s", "Answers/s", "p50 ms", "p99 ms", "Loss", "Server CPU", "Generator CPU", "Limit"}}
	for _, f := range s.Trials {
		value := func(metric string, write func(*float64) string) cell {
			if v, ok := f.Values[metric]; ok {
				return figureCell(write(&v))
			} else if slices.Contains(f.AmongLost, metric) {
				return figureCell("lost")
			}
			return figureCell(absent)
		}
		limit := cell{Text: limitWord(analysis.Scenario{Limit: f.Limit, NoLoad: s.NoLoad})}
		if !f.Valid {
			limit = cell{Text: "invalid", Small: f.Reason.String(), Class: "bad"}
		}
		if f.Retried {
			limit.Text += ", and run again"
		}
		t.Rows = append(t.Rows, []cell{{Text: fmt.Sprint("Round ", f.Round)}, value("capacity_qps", number), value("qps", number),
			value("p50_ms", number), value("p99_ms", number), value("loss_percent", percent),
			value("server_cpu_percent", percent), value("generator_cpu_percent", percent), limit})
	}
	return t.pruned()
}

func partsTable(s subject) table {
	parts := slices.Clone(s.parts)
	for i := range parts {
		parts[i].Title, parts[i].trials = strings.TrimPrefix(parts[i].ID, s.ID+"/"), nil
	}
	return metricsTable("Part", parts, []string{"qps", "p50_ms", "p99_ms", "failed_percent", "server_cpu_percent", "verifications_per_answer", "recovery_seconds"})
}

func stepsTable(s subject) table {
	t := table{Head: []string{"Step", "Queries/s", "Load", "Outcome"}}
	for _, trial := range s.trials {
		if trial.Search == nil {
			continue
		}
		for i, step := range trial.Search.Steps {
			length, outcome := "short", "held"
			if step.Confirm {
				length = "confirming"
			}
			if !step.Held {
				outcome = strings.TrimSuffix("failed: "+step.Why, ": ")
			}
			t.Rows = append(t.Rows, []cell{{Text: fmt.Sprintf("Round %d, step %d", trial.Round, i+1)}, figureCell(count(step.Rate)), {Text: length}, {Text: outcome}})
		}
	}
	return t
}

// resourcesTable has a column for each process.
func resourcesTable(s subject, shown *record.Trial) table {
	if s.Repeats == 0 {
		return table{}
	}
	t := table{Head: []string{"Resource"}}
	add := func(name string, process record.Process, r metric.Resources) {
		t.Head = append(t.Head, name)
		c := lo.FromPtr(r.CPU)
		cpu := func(share float64) string {
			if r.CPU == nil {
				return absent
			}
			return percent(&share)
		}
		cores, conntrack := cmp.Or(strings.Trim(fmt.Sprint(process.CPUs), "[]"), "on several machines"), absent
		if process.CPULimit > 0 {
			cores += ", capped at " + unit.Number(process.CPULimit)
		}
		if r.ConntrackMax > 0 {
			conntrack = count(r.Conntrack) + " of " + count(r.ConntrackMax)
		}
		user, kernel, softIRQ := splitWords(c)
		for i, f := range []fact{
			{"Pinned to core", cores},
			{"CPU, of its cores", cpu(c.Percent)},
			{"CPU in user space", user},
			{"CPU in the kernel", kernel},
			{"CPU in softirqs", softIRQ},
			{"Taken by other work", cpu(c.OthersPercent)},
			{"Stolen by the hypervisor", cpu(c.StealPercent)},
			{"Throttled", cpu(c.ThrottledPercent)},
			{"Resident memory", megabytes(r.RSSBytes)},
			{"Control group's memory", megabytes(r.MemoryBytes)},
			{"Sockets", listed(r.Sockets)},
			{"Conntrack entries", conntrack},
			{"Packets in / out", count(r.PacketsIn) + " / " + count(r.PacketsOut)},
			{"Traffic in / out", megabytes(r.BytesIn) + " / " + megabytes(r.BytesOut)},
			{"UDP buffer drops", count(r.UDPDrops)},
			{"Listen queue drops", count(r.ListenDrops)},
		} {
			if i == len(t.Rows) {
				t.Rows = append(t.Rows, []cell{{Text: f.Name}})
			}
			t.Rows[i] = append(t.Rows[i], cell{Text: f.Value})
		}
	}
	for _, name := range slices.Sorted(maps.Keys(s.Servers)) {
		add(name, shown.Servers[name], s.Servers[name])
	}
	if !s.NoLoad {
		add("generator", shown.Generator, s.Generator)
	}
	return t
}

// splitWords gives the parts of a process's CPU time as shares of its cores, so that they add up to its own.
func splitWords(c metric.CPU) (user, kernel, softIRQ string) {
	s := c.Split
	if s == nil {
		return absent, absent, absent
	}
	share := func(cores float64) string { return percent(new(c.Percent * unit.Fraction(cores, c.UsedCores))) }
	user, kernel = share(s.UserCores), share(s.KernelCores)
	switch {
	case c.KernelHoldsSoftIRQ():
		return user, kernel + ", with softirqs", absent
	case s.SoftIRQCores == nil:
		return user, kernel, "not charged to it"
	}
	return user, kernel, share(*s.SoftIRQCores)
}

func listings(s subject, shown *record.Trial) []fact {
	all := []fact{{"The load's command", shellescape.QuoteCommand(shown.Outcome.Command)}}
	for _, name := range slices.Sorted(maps.Keys(shown.Loads)) {
		all = append(all, fact{"The command of the load " + name, shellescape.QuoteCommand(shown.Loads[name].Outcome.Command)})
	}
	for _, name := range slices.Sorted(maps.Keys(shown.Servers)) {
		process := shown.Servers[name]
		all = append(all, fact{name + ": command", shellescape.QuoteCommand(process.Command)})
		for _, file := range facts(process.Files) {
			all = append(all, fact{name + ": " + file.Name, file.Value})
		}
		first := slices.IndexFunc(s.trials, func(t *record.Trial) bool { return len(t.Servers[name].Log) > 0 })
		for i, t := range s.trials {
			head, p := fmt.Sprintf("%s: the end of its log in round %d", name, t.Round), t.Servers[name]
			if p.Exit != "" {
				head += " (" + p.Exit + ")"
			}
			if i == first || p.Exit != "" || t.Fault == record.FaultServer {
				all = append(all, fact{head, strings.Join(p.Log, "\n")})
			}
		}
	}
	return given(all)
}

func connectionWords(c *analysis.Connection) string {
	var parts check.Notes
	parts.If(c.Key != "", "%s certificate", c.Key)
	parts.If(c.TLS != "", "%s", c.TLS)
	parts.If(c.Resumption != "", "resumption %s", c.Resumption)
	parts.If(c.Pipeline.Max > 0, "pipelining depth %s (at most %s)", count(c.Pipeline.Mean), count(c.Pipeline.Max))
	parts.If(c.Pipeline.Max == 0 && c.PipelineCap > 0, "pipelining capped at %s", count(c.PipelineCap))
	parts.If(c.Pipeline.Max == 0 && c.PipelineCap == 0, "pipelining not capped")
	return strings.Join(parts, ", ")
}

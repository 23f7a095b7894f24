package run

import (
	"bytes"
	"cmp"
	"context"
	"errors"
	"fmt"
	"maps"
	"net/netip"
	"regexp"
	"slices"
	"strings"
	"time"

	"dnslab/internal/agent"
	"dnslab/internal/lab"
	"dnslab/internal/lab/environment"
	"dnslab/internal/lab/runner"
	"dnslab/internal/load"
	"dnslab/internal/plan"
	"dnslab/internal/record"
	"dnslab/internal/record/counter"
	"dnslab/internal/server/own"
	"dnslab/internal/study"
	"dnslab/internal/unit"
	"dnslab/internal/workload/zone"
)

// ErrOwn means that a run may not go to the user's own server as it stands. No packet has gone there.
var ErrOwn = errors.New("your own server was sent nothing")

const (
	ownCAFile = "own-ca.crt"
	// exporterPatience is how long an exporter may lag behind the answers.
	exporterPatience = 3 * time.Second

	cappedStep = "The rate cap held queries back in a step of the search, so the capacity that was found may be the cap's and not the server's."
)

// outside is the user's own server, once a run's scenarios have been admitted to it.
type outside struct {
	*record.Own
	authority []byte
	// shares holds each scenario's parts of the cap: the main load's, then the further ones' by name.
	shares map[[2]string][]int
}

// admitOwn checks every scenario for the user's own server before any packet goes there, and then
// proves each transport and the exporter. Plans are checked again, since a stored one may come from anywhere.
func (b *Bench) admitOwn(ctx context.Context) error {
	b.Run.Own, b.own = nil, nil
	if err := refuseDetours(b.Link.Environment.Own, b.Run.Plans); err != nil {
		return fmt.Errorf("%w: %w", ErrOwn, err)
	}
	if !slices.ContainsFunc(b.Run.Plans, func(p plan.Plan) bool { return slices.ContainsFunc(p.Scenarios, plan.Scenario.Own) }) {
		return nil
	}
	if err := b.Link.PermitOwn(); err != nil {
		return fmt.Errorf("%w: %w", ErrOwn, err)
	}
	o, err := newOutside(b.Link.Environment.Own)
	var used []load.Transport
	if err == nil {
		used, err = o.admit(ctx, b.Run.Plans)
	}
	if err != nil {
		return cmp.Or(ctx.Err(), fmt.Errorf("%w:\n%w", ErrOwn, err))
	}
	b.Run.Own, b.own = o.Own, o
	generator, err := b.Link.Generator(ctx, "native")
	if err != nil {
		return err
	}
	for _, transport := range used {
		if err := o.prove(ctx, generator, transport); err != nil {
			return err
		}
	}
	if o.Exporter != "" {
		if _, err := own.Read(ctx, generator.Get, o.Exporter); err != nil {
			return fmt.Errorf("reading your server's exporter from the load pod: %w\nMend that, or measure without own.exporter", err)
		}
	}
	return nil
}

// refuseDetours is for CoreDNS, which runs beside the pods: the seal would let it forward a whole load.
func refuseDetours(e *environment.Own, plans []plan.Plan) error {
	if open := e.Permit() == nil; !open {
		return nil
	}
	address := regexp.MustCompile(`(^|\D)` + regexp.QuoteMeta(e.Address.String()) + `($|\D)`)
	for _, plan := range plans {
		for _, s := range plan.Scenarios {
			if address.Match(s.Servers[runner.CoreDNS]) {
				return fmt.Errorf(`scenario %s of %s has %s in the settings of coredns, which would not keep to max_rate: use "target: own"`, s.ID, plan.Study, e.Address)
			}
		}
	}
	return nil
}

func newOutside(e *environment.Own) (*outside, error) {
	o := &outside{shares: map[[2]string][]int{}, Own: &record.Own{
		Address: e.Address.String(), MaxRate: int(e.MaxRate), Ports: e.Listening(), Zone: e.Zone, TLSName: e.TLSName,
	}}
	if u, ok := e.ExporterURL(); ok {
		o.Exporter = u.String()
	}
	var err error
	o.authority, err = e.Authority()
	return o, err
}

func loadsOf(s plan.Scenario) []plan.Load {
	all := []plan.Load{s.Load}
	for _, name := range slices.Sorted(maps.Keys(s.Loads)) {
		all = append(all, s.Loads[name].Load)
	}
	return all
}

func transportsOf(s plan.Scenario) (used []load.Transport) {
	for _, l := range loadsOf(s) {
		if used = append(used, l.Transport); l.Replay != nil {
			used = slices.AppendSeq(used, maps.Keys(l.Replay.Mix))
		}
	}
	return used
}

// lacks says why a scenario is skipped, or returns nothing.
func (o *outside) lacks(s plan.Scenario) string {
	for _, transport := range transportsOf(s) {
		if _, listens := o.Ports[transport]; !listens && transport == load.DoT {
			return "it needs DoT, and the environment file has no own.ca_file to verify your server with"
		} else if !listens {
			return fmt.Sprintf("it needs %s, and the environment file has no own.ports.%[1]s", transport)
		}
	}
	return ""
}

// admit shares the cap out for each scenario, and returns the transports that they use.
func (o *outside) admit(ctx context.Context, plans []plan.Plan) (used []load.Transport, problems error) {
	for _, plan := range plans {
		for _, s := range plan.Scenarios {
			if !s.Own() || o.lacks(s) != "" {
				continue
			}
			shares, err := o.allot(ctx, s)
			if plan.Scale != nil {
				err = errors.New("its study has a scale, which loads a server as fast as it answers")
			}
			if err != nil {
				problems = errors.Join(problems, fmt.Errorf("  scenario %s of %s: %w", s.ID, plan.Study, err))
			}
			o.shares[[2]string{plan.Study, s.ID}], used = shares, append(used, transportsOf(s)...)
		}
	}
	return slices.DeleteFunc(slices.Clone(load.Transports), func(t load.Transport) bool { return !slices.Contains(used, t) }), problems
}

// allot also ends a search at the cap, in the plan itself, so that the report shows the range that was searched.
func (o *outside) allot(ctx context.Context, s plan.Scenario) ([]int, error) {
	if err := study.CheckOwn(s); err != nil {
		return nil, err
	}
	var peaks []float64
	for _, l := range loadsOf(s) {
		if l.Queries == "" && o.Zone == "" {
			return nil, errors.New(`it has no queries, and the lab's zone is not on your server: name a file in load.queries ("--set queries=FILE" for own-server), or a zone in own.zone`)
		}
		if l.ReconnectAt > 0 && (l.Replay != nil || l.Connections > o.MaxRate) {
			return nil, fmt.Errorf("reconnect_at may open more connections at once than the max_rate of %d: give a rate, and no more connections than that", o.MaxRate)
		}
		peak, err := own.Peak(ctx, l.Shape, string(l.Queries))
		if err != nil {
			return nil, err
		}
		peaks = append(peaks, peak)
	}
	asks := "it asks for"
	switch {
	case s.Search != nil:
		asks, peaks[0], s.Search.To = "its search starts from", float64(s.Search.From), min(s.Search.To, unit.Rate(o.MaxRate))
	case len(peaks) > 1:
		asks = "its loads together ask for"
	case s.Load.Replay != nil:
		asks = "its replay's busiest second has"
	}
	shares, needed := own.Allot(o.MaxRate, peaks)
	if needed > o.MaxRate {
		return nil, fmt.Errorf("%s %d queries/s, and own.max_rate is %d: lower the one, or raise the other", asks, needed, o.MaxRate)
	}
	return shares, nil
}

// zone stands in for the zone under test.
func (o *outside) zone(s plan.Scenario) (z zone.Zone) {
	if slices.ContainsFunc(loadsOf(s), func(l plan.Load) bool { return l.Queries == "" }) {
		z.Queries = fmt.Appendf(nil, "%s SOA\n", o.Zone)
		z.Notes = []string{fmt.Sprintf("With no list of queries, each asked for the SOA of %s, which is easier than real traffic.", o.Zone)}
	}
	return z
}

// aim points a load in a pod at the server.
func (o *outside) aim(ctx context.Context, pod *lab.Party, spec *load.Spec, share int) error {
	spec.Server = netip.AddrPortFrom(netip.MustParseAddr(o.Address), uint16(o.Ports[spec.Transport])).String()
	spec.Ports, spec.MaxRate = o.Ports, share
	if o.authority == nil {
		return nil
	}
	spec.CAFile, spec.ServerName = agent.Dir+"/"+ownCAFile, o.TLSName
	return pod.Put(ctx, ownCAFile, bytes.NewReader(o.authority))
}

// prove sends one query with the engine that the loads will use, so it meets just what they would.
func (o *outside) prove(ctx context.Context, generator *lab.Party, transport load.Transport) error {
	// With no zone any reply will do, and no resolver passes this name on (RFC 6761, section 6.3).
	question := cmp.Or(o.Zone, "localhost") + " SOA"
	spec := load.Spec{Engine: "native", Queries: agent.Dir + "/own-proof.txt", Shape: load.Shape{
		Transport: transport, Rate: 1, Duration: unit.Duration(100 * time.Millisecond), Timeout: unit.Duration(2 * time.Second),
	}}
	err := cmp.Or(generator.Put(ctx, "own-proof.txt", strings.NewReader(question+"\n")), o.aim(ctx, generator, &spec, 1))
	var outcome load.Outcome
	for try := 0; try < 3 && err == nil && outcome.Total.Answered == 0; try++ {
		if err = rest(ctx, time.Second/time.Duration(o.MaxRate)); err == nil {
			outcome, err = generator.Run(ctx, spec, observer{func() {}, func(load.Interval) {}})
		}
	}
	switch rcodes := outcome.Total.Rcodes; {
	case err != nil:
		return fmt.Errorf("asking your server over %s: %w", transport, err)
	case outcome.Total.Answered == 0:
		return fmt.Errorf("your server at %s gave the load pod no answer over %s, so nothing was measured. %s", spec.Server, transport,
			cmp.Or(strings.Join(outcome.Warnings, " "), "Check own.ports, the route from the load's host, and any firewall."))
	case o.Zone != "" && rcodes["NOERROR"] == 0:
		return fmt.Errorf("your server at %s answered %s over %s with %s, so nothing was measured: check own.zone, and that the server allows queries from the load's host",
			spec.Server, question, transport, strings.Join(slices.Collect(maps.Keys(rcodes)), ""))
	}
	return nil
}

// measureOwn goes: rest, read the exporter, send the load, read the exporter. The rest keeps any
// one second from holding two loads, and shows how busy other clients keep the server.
func (b *Bench) measureOwn(ctx context.Context, st *stage, spec load.Spec, t *record.Trial) error {
	get, url := st.generators[0].Get, b.own.Exporter
	if url == "" {
		if err := rest(ctx, time.Second); err != nil {
			return err
		}
		return b.measure(ctx, st, spec, t)
	}
	t.Exported = &record.Exported{}
	first, firstErr := own.Read(ctx, get, url)
	if err := rest(ctx, time.Second); err != nil {
		return err
	}
	before, unread := own.Read(ctx, get, url)
	if grown, span, err := before.Since(first); cmp.Or(firstErr, unread, err) == nil {
		t.Exported.BackgroundQPS = grown[counter.Queries] / span.Seconds()
	}
	if err := b.measure(ctx, st, spec, t); err != nil {
		return err
	}
	answered := t.Outcome.Total.Answered
	for _, l := range t.Loads {
		answered += l.Outcome.Total.Answered
	}
	if unread == nil {
		t.Exported.Counters, unread = own.Await(ctx, get, url, before, answered, exporterPatience)
	}
	// What the generator saw stands without the exporter.
	if unread != nil {
		t.Exported.Unread = unread.Error()
	}
	return ctx.Err()
}

func rest(ctx context.Context, span time.Duration) error {
	select {
	case <-ctx.Done():
	case <-time.After(span):
	}
	return ctx.Err()
}

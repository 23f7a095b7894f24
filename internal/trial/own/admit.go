// Package own is the target that dnslab does not run, such as the user's IdM or a cluster's DNS. It has
// no agent beside it, and is never configured, restarted or pinned. All that a trial can do is keep to
// its rate cap, and ask its exporter.
package own

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"maps"
	"net/netip"
	"regexp"
	"slices"

	"github.com/samber/lo"

	"dnslab/internal/catalog"
	"dnslab/internal/lab/environment"
	"dnslab/internal/load"
	"dnslab/internal/plan"
	"dnslab/internal/record"
	"dnslab/internal/unit"
)

// ErrRefused means that a run may not go to the server as it stands. No packet has gone there.
var ErrRefused = errors.New("your own server was sent nothing")

// Server is the user's own, once a run's scenarios have been admitted to it.
type Server struct {
	*record.Own
	authority []byte
	// used holds the ways in which those scenarios ask.
	used []load.Shape
	// shares holds each scenario's parts of the cap: the main load's, then the further ones' by name.
	shares map[[2]string][]int
}

// Admit checks every scenario before any packet goes to the server, and returns nil if none is for it.
// Plans are checked again, since a stored one may come from anywhere. reaches says why pods cannot reach an address.
func Admit(ctx context.Context, e *environment.Own, reaches func(netip.Addr) error, plans []plan.Plan) (*Server, error) {
	err := refuseDetours(e, plans)
	wanted := slices.ContainsFunc(plans, func(p plan.Plan) bool { return slices.ContainsFunc(p.Scenarios, plan.Scenario.Own) })
	if err == nil && !wanted {
		return nil, nil
	}
	if err = cmp.Or(err, e.Permit()); err == nil {
		err = reaches(e.Address)
	}
	if err != nil {
		return nil, fmt.Errorf("%w: %w", ErrRefused, err)
	}
	o := &Server{shares: map[[2]string][]int{}, Own: &record.Own{
		Address: e.Address.String(), MaxRate: int(e.MaxRate), Ports: e.Listening(), Zone: e.Zone, TLSName: e.TLSName,
	}}
	if u, ok := e.ExporterURL(); ok {
		o.Exporter = u.String()
	}
	o.authority, err = e.Authority()
	if err == nil {
		o.used, err = o.admit(ctx, plans)
	}
	if err != nil {
		return nil, cmp.Or(ctx.Err(), fmt.Errorf("%w:\n%w", ErrRefused, err))
	}
	return o, nil
}

// refuseDetours is for the servers that run beside the load: the seal would let them forward a whole load.
func refuseDetours(e *environment.Own, plans []plan.Plan) error {
	if open := e.Permit() == nil; !open {
		return nil
	}
	address := regexp.MustCompile(`(^|\D)` + regexp.QuoteMeta(e.Address.String()) + `($|\D)`)
	for _, p := range plans {
		for _, s := range p.Scenarios {
			for name, settings := range s.Servers {
				if kind := catalog.Servers[name]; kind != nil && kind.InPod() && address.Match(settings) {
					return fmt.Errorf(`scenario %s of %s has %s in the settings of %s, which would not keep to max_rate: `+
						`use "target: own"`, s.ID, p.Study, e.Address, name)
				}
			}
		}
	}
	return nil
}

// waysOf returns the transports of a scenario, each with its kind of HTTP.
func waysOf(s plan.Scenario) (used []load.Shape) {
	for _, l := range s.AllLoads() {
		transports := []load.Transport{l.Transport}
		if l.Replay != nil {
			transports = append(transports, slices.Sorted(maps.Keys(l.Replay.Mix))...)
		}
		for _, t := range transports {
			used = append(used, load.Shape{Transport: t, HTTP1: l.HTTP1 && t == load.DoH, PlainHTTP: l.PlainHTTP && t == load.DoH})
		}
	}
	return used
}

// Lacks says why a scenario is skipped, or returns nothing.
func (o *Server) Lacks(s plan.Scenario) string {
	for _, way := range waysOf(s) {
		transport := way.PortFor(way.Transport)
		if _, listens := o.Ports[transport]; !listens && transport == load.DoT {
			return "it needs DoT, and the environment file has no own.ca_file to verify your server with"
		} else if !listens {
			return fmt.Sprintf("it needs %s, and the environment file has no own.ports.%[1]s", transport)
		}
	}
	return ""
}

// admit shares the cap out for each scenario, and returns the transports that they use.
func (o *Server) admit(ctx context.Context, plans []plan.Plan) (used []load.Shape, problems error) {
	for _, p := range plans {
		for _, s := range p.Scenarios {
			if !s.Own() || o.Lacks(s) != "" {
				continue
			}
			shares, err := o.allot(ctx, s)
			if p.Scale != nil {
				err = errors.New("its study has a scale, which loads a server as fast as it answers")
			}
			if err != nil {
				problems = errors.Join(problems, fmt.Errorf("  scenario %s of %s: %w", s.ID, p.Study, err))
			}
			o.shares[[2]string{p.Study, s.ID}], used = shares, append(used, waysOf(s)...)
		}
	}
	return lo.Uniq(used), problems
}

// allot also ends a search at the cap, in the plan itself, so that the report shows the range that was searched.
func (o *Server) allot(ctx context.Context, s plan.Scenario) ([]int, error) {
	if err := Check(s); err != nil {
		return nil, err
	}
	var peaks []float64
	for _, l := range s.AllLoads() {
		if l.Queries == "" && o.Zone == "" {
			return nil, errors.New(`it has no queries, and the lab's zone is not on your server: name a file in load.queries ("--set queries=FILE" for own-server), or a zone in own.zone`)
		}
		if l.ReconnectAt > 0 && (l.Replay != nil || l.Connections > o.MaxRate) {
			return nil, fmt.Errorf("reconnect_at may open more connections at once than the max_rate of %d: give a rate, and no more connections than that", o.MaxRate)
		}
		peak, err := Peak(ctx, l)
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
	shares, needed := Allot(o.MaxRate, peaks)
	if needed > o.MaxRate {
		return nil, fmt.Errorf("%s %d queries/s, and own.max_rate is %d: lower the one, or raise the other", asks, needed, o.MaxRate)
	}
	return shares, nil
}

// Check says what keeps a scenario from such a server, whatever its cap.
func Check(s plan.Scenario) error {
	problems := []error{CheckSetup(s)}
	for i, l := range s.AllLoads() {
		problems = append(problems, CheckEngine(l.Engine), CheckLoad(l, i == 0 && s.Search != nil))
	}
	return errors.Join(problems...)
}

// CheckEngine refuses one that could pass the cap.
func CheckEngine(engine string) error {
	if can := catalog.Can(engine); !can.MaxRate || !can.SecureOptions {
		return fmt.Errorf("the engine %s cannot load a server of your own: "+
			"only native keeps to max_rate after a stall, and verifies certificates", engine)
	}
	return nil
}

// CheckSetup refuses what needs a server of the lab's. Each line of its error starts with a key.
func CheckSetup(s plan.Scenario) error {
	var problems []error
	refuse := func(when bool, key, why string) {
		if when {
			problems = append(problems, fmt.Errorf("%s cannot be used with a server of your own, since %s: remove it", key, why))
		}
	}
	refuse(s.Restart, "restart", "dnslab never restarts that")
	refuse(s.ColdStart, "cold_start", "dnslab never restarts that")
	refuse(s.RTT > 0, "rtt", "the path to that is a real one")
	refuse(len(s.Actors) > 0, "actors", "their queries cannot be held to its max_rate")
	refuse(len(s.Faults) > 0, "faults", "dnslab breaks only what it has made")
	return errors.Join(problems...)
}

// CheckLoad refuses a load that has no bound, or that is for the lab's zone.
func CheckLoad(l plan.Load, searched bool) error {
	switch {
	case l.Rate == 0 && l.Replay == nil && !searched:
		return errors.New("rate is missing: a server of your own is never loaded as fast as it answers. Give a rate, a sweep or a search")
	case l.RandomLabel:
		return errors.New("random_label cannot be used with a server of your own, which may pass every such query on to other people's: remove it")
	case l.List != "":
		return errors.New("list names queries of the lab's zone, which is not on a server of your own: give a file in queries")
	}
	return nil
}

package study

import (
	"cmp"
	"encoding/json"
	"fmt"
	"regexp"
	"slices"
	"strings"

	"github.com/samber/lo"

	"dnslab/internal/catalog"
	"dnslab/internal/load"
	"dnslab/internal/metric"
	"dnslab/internal/plan"
	"dnslab/internal/server"
)

// wayFor says how two scenarios can be compared with no bias, and if only alone, why.
func wayFor(a, b plan.Scenario, m metric.Metric) (plan.Way, string) {
	if why := cmp.Or(whyAlone(a), whyAlone(b)); why != "" {
		return plan.Alone, why
	}
	if a.Load.Warmup != b.Load.Warmup || a.Load.Duration != b.Load.Duration || a.ServerCores != b.ServerCores {
		return plan.Alone, "the sides differ in warmup, duration or server_cores"
	}
	if a.Load.FromClients != b.Load.FromClients {
		return plan.Alone, "only one side is asked from within its own network"
	}
	const noTurns = "an engine, a CPU limit, a cache or quiet connections rule out turns, and "
	limitsA, limitsB := cpuLimits(a), cpuLimits(b)
	switch {
	case takesTurns(a) && takesTurns(b):
		return plan.InTurns, ""
	case slices.Max(limitsA)+slices.Max(limitsB) > 0 && !slices.Equal(limitsA, limitsB):
		return plan.Alone, "the sides have unlike CPU limits"
	case !a.ClosedLoop() || !b.ClosedLoop() || !m.OfSharedCores():
		return plan.Alone, noTurns + "a shared core shows only a closed loop's throughput and cost"
	// There a server that has few queries waiting is woken more often, and pays for that.
	case a.Load.InFlight != b.Load.InFlight || a.Load.Connections != b.Load.Connections:
		return plan.Alone, noTurns + "a shared core favours the side with the longer queue"
	case catalog.Servers[a.Load.Target].InPod() != catalog.Servers[b.Load.Target].InPod():
		return plan.Alone, noTurns + "a pod and a container do not share a core equally"
	}
	return plan.AtOnce, ""
}

// limitsRate finds such a limit among any server's settings. Like a quota, it would recover between turns.
var limitsRate = regexp.MustCompile(`(?i)rate.?limit|\brrl|qps|dynblock|stick-table`)

// takesTurns reports whether a scenario is the same with rests between its turns, through which time goes on.
func takesTurns(s plan.Scenario) bool {
	l := s.Load
	// A quota would fill, a cache's entries would expire, and a server would close quiet connections.
	limited := slices.Max(cpuLimits(s)) > 0
	expires := len(s.Path()) > 1 && s.End() > 5*second
	quiet := l.Transport != load.UDP && l.Rate > 0 && float64(l.Rate) < 10*float64(max(1, l.Connections))
	return catalog.Can(l.Engine).Turns && !limited && !expires && !quiet
}

// whyAlone says what in a scenario neither turns nor a shared core would leave as it is, or returns nothing.
func whyAlone(s plan.Scenario) string {
	l := s.Load
	switch {
	case s.Own():
		return "your own server cannot be copied or restarted"
	case s.Instance > 0:
		return "a scenario that names its instance keeps it"
	case s.Search != nil:
		return "a search sends loads of its own"
	case s.ColdStart:
		return "a cold start happens only once"
	case len(s.Phases)+len(s.Loads)+len(s.Actors)+len(s.Faults) > 0:
		return "phases, further loads, actors or faults follow the clock"
	case s.Metered:
		return "energy is read for a whole machine"
	case l.Replay != nil || l.HoldIdle || l.IdleTimeout+l.ReconnectAt > 0 || l.Lifetime > 0 && (!s.ClosedLoop() || !takesTurns(s)):
		return "replays and the timers of connections follow the clock"
	case s.RTT+s.UpstreamRTT > 0:
		return "an added round trip outlasts a turn"
	case len(s.Host) > 0:
		return "host settings hold for the whole machine"
	case s.LoadPods() > 1 || catalog.Can(l.Engine).Pod != "":
		return "a load needs several pods, or one of its own"
	}
	for _, name := range s.Path() {
		// A user's own configuration only watches the cluster, and has its rate limits lifted.
		if catalog.Servers[name].Enclosed {
			continue
		}
		settings, _ := catalog.Servers[name].Decode(s.Servers[name])
		if c, ok := settings.(server.Clustered); ok && c.NeedsCluster() != "" {
			return "Services, replicas and node-local caches are the whole cluster's"
		}
		if limitsRate.Match(s.Servers[name]) {
			return "a rate limit follows the clock"
		}
	}
	return ""
}

// cpuLimits returns the limit of each server on a scenario's path, or zero.
func cpuLimits(s plan.Scenario) []float64 {
	return lo.Map(s.Path(), func(name string, _ int) float64 {
		var settings server.CPUSettings
		_ = json.Unmarshal(s.Servers[name], &settings) // They have been checked.
		return settings.Cap(s.ServerCores)
	})
}

// checkBlock holds a stored block to the same rules.
func checkBlock(p plan.Plan, b plan.Block) error {
	sound := (b.Way == plan.InTurns || b.Way == plan.AtOnce) && len(b.Arms) >= 2 && len(b.Arms) <= plan.MaxArms
	arms := p.Arms(b)
	for _, s := range arms {
		if sound = sound && s.ID != ""; !sound {
			break
		}
		way, _ := wayFor(arms[0], s, metric.Named("qps"))
		if shared := strings.HasPrefix(s.ID, plan.Shared(plan.Original(s.ID))); b.Way == plan.AtOnce {
			sound = shared && way != plan.Alone && s.ClosedLoop()
		} else {
			sound = !shared && way == plan.InTurns
		}
	}
	if !sound {
		return fmt.Errorf("%s cannot measure %.300q side by side, %.20s", p.Study, b.Arms, b.Way)
	}
	return nil
}

package sizing

import (
	"cmp"
	"fmt"
	"math"
	"time"

	"dnslab/internal/catalog"
	"dnslab/internal/load"
	"dnslab/internal/server"
	"dnslab/internal/unit"
	"dnslab/internal/x/check"
)

// Idle is a server's timeout for quiet connections.
type Idle struct {
	Timeout unit.Duration `json:"timeout"`
	Stock   bool          `json:"stock"`
	// Setting gives that timeout in the server's own configuration.
	Setting string `json:"setting"`
}

type idleRule server.IdleRule

func idleRuleOf(name string, t load.Transport) idleRule {
	rule := cmp.Or(catalog.Servers[name].IdleOver[t], catalog.Servers[name].Idle)
	rule.Most = cmp.Or(rule.Most, server.NeverIdle)
	return idleRule(rule)
}

func (r idleRule) with(timeout time.Duration) *Idle {
	return &Idle{unit.Duration(timeout), timeout == r.Stock, fmt.Sprintf(r.Setting, wholeSeconds(timeout))}
}

func wholeSeconds(d time.Duration) int { return int(math.Ceil(d.Seconds())) }

// idle is the timeout that the demand asks for, or else the stock one.
func (d Demand) idle(name string, t load.Transport) (*Idle, error) {
	rule := idleRuleOf(name, t)
	if d.IdleTimeout == nil {
		return rule.with(rule.Stock), nil
	}
	timeout := min(cmp.Or(d.IdleTimeout.Std(), server.NeverIdle), server.NeverIdle)
	if timeout > rule.Most {
		return nil, fmt.Errorf("%s keeps no idle connection for more than %s: lower --idle-timeout", name, rule.Most)
	}
	return rule.with(timeout), nil
}

// closedShare is the share of queries that find their client's connection closed, which is also the
// share of clients that have none at any moment. Each client asks at random, so many times a second.
// A gap closes the connection if it outlasts the idle timeout, or if a lifetime ends within it.
func closedShare(perSecond float64, idle, lifetime unit.Duration) float64 {
	if lifetime == 0 {
		return math.Exp(-perSecond * idle.Std().Seconds())
	}
	gaps := perSecond * min(idle, lifetime).Std().Seconds()
	outlast := math.Exp(-gaps)
	return min(1, outlast+(-math.Expm1(-gaps)-gaps*outlast)/(perSecond*lifetime.Std().Seconds()))
}

// LongerIdle is the answer with an idle timeout that hardly ever closes a connection.
type LongerIdle struct {
	Timeout unit.Duration `json:"timeout"`
	// Settings give it in the server's own configuration.
	Settings check.Notes `json:"settings"`
	Cores    Range       `json:"cores_range"`
}

// longerIdle is nil unless a longer timeout saves a core.
func (a Answer) longerIdle() *LongerIdle {
	var longest time.Duration
	for _, p := range a.Parts {
		if p.Idle == nil {
			continue
		}
		// One gap in a hundred is longer than this.
		seconds := min(math.Log(100)*p.Connections/p.QPS, idleRuleOf(a.Costs.Server, p.Transport).Most.Seconds())
		if life := a.Demand.Lifetime; life > 0 {
			seconds = min(seconds, life.Std().Seconds())
		}
		longest = max(longest, time.Duration(math.Ceil(seconds))*time.Second)
	}
	d := a.Demand
	d.IdleTimeout = new(unit.Duration(longest))
	other, err := a.Costs.size(d)
	if err != nil || other.CPU.Cores >= a.CPU.Cores || !other.Latency.Met {
		return nil
	}
	longer := &LongerIdle{Timeout: *d.IdleTimeout, Cores: other.CPU.Range}
	for _, p := range other.Parts {
		if p.Idle != nil {
			longer.Settings.Merge(p.Idle.Setting)
		}
	}
	return longer
}

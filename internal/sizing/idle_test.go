package sizing

import (
	"math"
	"math/rand/v2"
	"slices"
	"testing"
	"time"

	"dnslab/internal/catalog"
	"dnslab/internal/unit"
)

func TestTheStockIdleTimeoutDecidesTheHandshakes(t *testing.T) {
	d := demand(t, 20_000, "dot", 40_000, 30*time.Second)
	stock := size(t, d)
	near(t, "the handshakes of clients that ask every 2 s", stock.Parts[0].HandshakesPerSecond, 7710)
	if idle := *stock.Parts[0].Idle; idle != (Idle{unit.Duration(2 * time.Second), true, "setTCPRecvTimeout(2)"}) {
		t.Errorf("got %+v", idle)
	}
	longer := stock.LongerIdle
	if longer == nil || !slices.Equal(longer.Settings, []string{"setTCPRecvTimeout(10)"}) {
		t.Fatalf("the advice is %+v", longer)
	}
	d.IdleTimeout = &longer.Timeout
	if a := size(t, d); a.CPU.Range != longer.Cores || 3*a.CPU.Cores > stock.CPU.Cores || a.LongerIdle != nil {
		t.Errorf("the advice gives %+v, and promised %+v in place of %+v", a.CPU, longer.Cores, stock.CPU)
	}
	d.IdleTimeout = new(unit.Duration(0))
	near(t, "the handshakes with no timeout", size(t, d).Parts[0].HandshakesPerSecond, 40_000/30.0)

	c, _ := dnsdist()
	c.Server = "bind-resolver"
	_, err := c.Size(d)
	fails(t, err, "no idle connection for more than 2m0s")
}

func TestEveryServerHasAStockTimeout(t *testing.T) {
	for name, s := range catalog.Servers {
		for transport := range s.Ports {
			// That of a user's own server is not known.
			if idleRuleOf(name, transport).Stock == 0 && !s.Enclosed {
				t.Errorf("%s has none over %s", name, transport)
			}
		}
	}
}

func TestClosedShareAgreesWithASimulatedClient(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 2))
	for _, c := range []struct{ perSecond, idle, lifetime float64 }{{0.5, 2, 30}, {0.5, 30, 3}, {0.01, 10, 30}, {4, 1, 0}} {
		const queries = 1_000_000
		var closed, now float64
		for range queries {
			gap := random.ExpFloat64() / c.perSecond
			if gap > c.idle || c.lifetime > 0 && math.Floor((now+gap)/c.lifetime) > math.Floor(now/c.lifetime) {
				closed++
			}
			now += gap
		}
		near(t, "the share", closedShare(c.perSecond, unit.Duration(c.idle*1e9), unit.Duration(c.lifetime*1e9)),
			closed/queries)
	}
}

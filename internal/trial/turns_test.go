package trial

import (
	"net"
	"net/rpc"
	"net/rpc/jsonrpc"
	"testing"
	"time"

	"dnslab/internal/agent"
	"dnslab/internal/load"
	"dnslab/internal/plan"
	"dnslab/internal/unit"
)

// hiccup sends for as long as it is told. Once, its reply is late.
type hiccup struct {
	at, lateAt, late, atLast time.Duration
}

func (h *hiccup) Turn(until time.Duration, turn *load.Turn) error {
	if until == load.LastTurn {
		h.atLast, turn.At = h.at, until
		return nil
	}
	time.Sleep(until - h.at)
	if h.at, turn.At = until, until; until >= h.lateAt {
		time.Sleep(h.late)
		h.late = 0
	}
	return nil
}

func TestALateReplyDoesNotEndTheTurns(t *testing.T) {
	const end = 1300 * time.Millisecond
	agents := []*hiccup{{lateAt: 900 * time.Millisecond, late: 450 * time.Millisecond}, {}}
	all := newTurns(2)
	for i, h := range agents {
		ours, theirs := net.Pipe()
		service := rpc.NewServer()
		if err := service.RegisterName("Agent", h); err != nil {
			t.Fatal(err)
		}
		go service.ServeCodec(jsonrpc.NewServerCodec(theirs))
		defer ours.Close()
		up := &Setup{}
		up.Scenario.Arm = &plan.Arm{Pod: i}
		up.Generators = []*agent.Agent{{Client: agent.NewClient("pod", ours)}}
		up.Load.InTurns, up.Load.Warmup, up.Load.Duration = true, unit.Duration(300*time.Millisecond), unit.Duration(time.Second)
		go all.join(&arm{Setup: up, moments: moments(up.Load, nil), abort: func(err error) { t.Error(err) }})
	}
	all.give(t.Context())
	for i, h := range agents {
		if h.atLast < end {
			t.Errorf("arm %d went on at once with the other, from %v of %v", i, h.atLast, end)
		}
	}
}

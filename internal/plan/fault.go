package plan

import (
	"encoding/json"
	"fmt"
	"maps"
	"slices"
	"time"

	"dnslab/internal/unit"
)

// What a fault can do.
const (
	Freeze  = "freeze"
	Stop    = "stop"
	Kill    = "kill"
	Restart = "restart"
	Reload  = "reload"
	Rollout = "rollout"
	Resize  = "scale"
	Drop    = "drop"
	Slow    = "slow"
)

// Fault is something that is done to a server on purpose during each trial, and then undone.
type Fault struct {
	Do       string        `json:"do" jsonschema:"required,enum=freeze,enum=stop,enum=kill,enum=restart,enum=reload,enum=rollout,enum=scale,enum=drop,enum=slow" jsonschema_description:"What happens. drop and slow act on the packets that are sent to the server."`
	Server   string        `json:"server" jsonschema_description:"One of the scenario's servers. Default: the server under test."`
	Replica  int           `json:"replica,omitempty" jsonschema:"minimum=1,maximum=16" jsonschema_description:"Strike only this replica of CoreDNS. Default: all."`
	At       unit.Duration `json:"at" jsonschema:"required" jsonschema_description:"When it begins, from the start of the load, warm-up included."`
	For      unit.Duration `json:"for,omitempty" jsonschema_description:"How long it lasts, unless it ends by itself."`
	Share    unit.Share    `json:"share,omitempty" jsonschema_description:"For drop, the share of the packets. Default: 100%."`
	Delay    unit.Duration `json:"delay,omitempty" jsonschema_description:"For slow, what is added to each round trip."`
	Replicas *int          `json:"replicas,omitempty" jsonschema:"minimum=0,maximum=16" jsonschema_description:"For scale, how many there are meanwhile."`
}

// OnLeg reports whether it acts on packets, and leaves the server alone.
func (f Fault) OnLeg() bool { return f.Do == Drop || f.Do == Slow }

// EndsProcess reports whether the server starts anew, and so counts from zero again.
func (f Fault) EndsProcess() bool { return f.Do == Stop || f.Do == Kill || f.Do == Restart }

// String names it in a few words, with no times.
func (f Fault) String() string {
	switch {
	case f.Do == Drop:
		return fmt.Sprintf("drop %s to %s", f.Share, f.Server)
	case f.Do == Slow:
		return fmt.Sprintf("slow %s by %s", f.Server, f.Delay)
	case f.Replicas != nil:
		return fmt.Sprintf("scale %s to %d", f.Server, *f.Replicas)
	case f.Replica > 0:
		return fmt.Sprintf("%s replica %d of %s", f.Do, f.Replica, f.Server)
	}
	return f.Do + " " + f.Server
}

// Planned adds how long it is to last, unless it ends by itself.
func (f Fault) Planned() string {
	if f.For == 0 {
		return f.String()
	}
	return fmt.Sprintf("%s, for %s", f, f.For)
}

// PauseKey is the key under actors that is short for a freeze of the server under test.
const PauseKey = "pause"

// Pause holds its settings.
type Pause struct {
	At  unit.Duration `json:"at" jsonschema_description:"When the server is frozen, from the start of the load, warm-up included. Default: 2s."`
	For unit.Duration `json:"for" jsonschema_description:"How long it stays frozen. Default: 500ms."`
}

// SpellOutPause turns a pause among the actors into the fault that it stands for.
func (s *Scenario) SpellOutPause() {
	settings, paused := s.Actors[PauseKey]
	if !paused {
		return
	}
	pause := Pause{unit.Duration(2 * time.Second), unit.Duration(time.Second / 2)}
	_ = json.Unmarshal(settings, &pause) // What cannot be read has been reported, or is checked as a fault.
	s.Faults = append(slices.Clip(s.Faults), Fault{Do: Freeze, Server: s.Load.Target, At: pause.At, For: pause.For})
	s.Actors = maps.Clone(s.Actors)
	if delete(s.Actors, PauseKey); len(s.Actors) == 0 {
		s.Actors = nil
	}
}

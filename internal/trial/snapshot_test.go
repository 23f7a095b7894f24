package trial

import (
	"testing"

	"github.com/google/go-cmp/cmp"
	"github.com/google/go-cmp/cmp/cmpopts"

	"dnslab/internal/record"
)

// Three arms have a second each on one core, with a second in all between their turns.
func TestAnArmSeesOnlyItsOwnTurnsOfACore(t *testing.T) {
	for name, c := range map[string]struct {
		use        coreUse
		read, want record.Cores
	}{
		"a full server beside idle ones": {
			coreUse{ofArm: 1, ofAll: 1.2}, record.Cores{BusySeconds: 1.2, IdleSeconds: 2.8}, record.Cores{BusySeconds: 1},
		},
		"an idle server beside full ones": {
			coreUse{ofArm: 0.1, ofAll: 2.1}, record.Cores{BusySeconds: 2.1, IdleSeconds: 1.9},
			record.Cores{BusySeconds: 0.1, IdleSeconds: 0.9},
		},
		"other work and steal": {
			coreUse{ofArm: 0.5, ofAll: 1.5}, record.Cores{BusySeconds: 2.3, IdleSeconds: 1.3, StealSeconds: 0.4},
			record.Cores{BusySeconds: 0.7, IdleSeconds: 0.2, StealSeconds: 0.1},
		},
		"passing the turns on": {
			coreUse{ofArm: 0.5, ofAll: 1.5, between: 1}, record.Cores{BusySeconds: 2.5, IdleSeconds: 1.5},
			record.Cores{BusySeconds: 0.5, IdleSeconds: 0.5},
		},
	} {
		c.use.cores, c.use.seconds = 1, 1
		got := c.use.inTurns(record.Sample{}, record.Sample{AtSeconds: 4, Cores: c.read})
		if diff := cmp.Diff(c.want, got, cmpopts.EquateApprox(0, 1e-9)); diff != "" {
			t.Errorf("%s: %s", name, diff)
		}
	}
}

// Two saturated arms have a second each. Softirqs take 0.4 s of the first one's, and 0.1 s of the other's.
func TestAnArmIsNotIdleInItsUnchargedSoftIRQs(t *testing.T) {
	to := record.Sample{AtSeconds: 2, SoftIRQUncharged: true, Cores: record.Cores{BusySeconds: 2, SoftIRQSeconds: 0.5}}
	got := coreUse{cores: 1, seconds: 1, ofArm: 0.6, ofAll: 1.5}.inTurns(record.Sample{}, to)
	if got.IdleSeconds != 0 || got.SoftIRQSeconds < 0.399 || got.SoftIRQSeconds > 0.401 {
		t.Errorf("%+v", got)
	}
}

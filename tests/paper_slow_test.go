//go:build e2e && slow

package tests

import (
	"fmt"
	"strings"
	"testing"
)

// Each case keeps the profile's rates, zones and cores, and cuts what only takes time.
func TestPaperProfilesSuitThisMachine(t *testing.T) {
	theLab(t)
	for _, c := range []struct{ study, set string }{
		{"bind-coredns", "duration=1s warmup=1s timeout=2s stalled_timeout=300ms repeats=1 client_repeats=1 equal_repeats=1 window_repeats=1 count_repeats=1"},
		{"dnssec-validation", "repeats=1 cold_repeats=1 duration=8s first_until=3s last_from=-3s"},
		{"dnssec-ecc", "repeats=1 traffic_repeats=1 variant_repeats=1 middle_repeats=1 check_repeats=1 name_repeats=1 p256_flood_repeats=1 " +
			"speed_repeats=1 speed_duration=1s miss_duration=1s settle=1s period=4s model_duration=7s deployment_duration=3s " +
			"flood_from=1s flood_duration=1s flood_late=-500ms flood_end=3s short_flood_end=3s not_recovered=1s long_flood=2s long_flood_end=4s"},
		{"transports", "few_repeats=1 many_repeats=1 secure_repeats=1 fewest_repeats=1 steady_repeats=1 unjudged_repeats=1 extra_repeats=1 more_repeats=1 " +
			"duration=500ms cost_duration=500ms warmup=300ms tcp_warmup=800ms long_warmup=1500ms more=[] most=2000 more_warmup=3s " +
			"idle_few=[500] idle_few_for=1s idle_many=[1500] idle_many_for=3s search={\"from\":10k,\"to\":1M,\"step\":500ms,\"precision\":20%} " +
			"client_duration=3s client_short=3s client_quiet=1s client_unlimited=[] client_idle=[1s] client_limited=[50ms]"},
		{"cluster-dns", "claim_repeats=1 size_repeats=1 repeats=1 warmup=300ms duration=1s local_for=1s settled_after=500ms"},
	} {
		t.Run(c.study, func(t *testing.T) {
			args := []string{c.study, "--profile", "paper"}
			for set := range strings.SplitSeq(c.set, " ") {
				args = append(args, "--set", set)
			}
			o := bench(t, 0, args...)
			for _, s := range o.Scenarios {
				if !s.Valid {
					t.Errorf("%s has no valid trial: %v", s.ID, s.Invalid)
				}
			}
			if notes := fmt.Sprint(o.Notes); !strings.Contains(notes, "fitted loads") {
				t.Errorf("the report does not say how the load was sized: %s", notes)
			}
		})
	}
}

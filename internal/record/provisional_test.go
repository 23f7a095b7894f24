package record_test

import (
	"path/filepath"
	"testing"
	"time"

	"dnslab/internal/plan"
	"dnslab/internal/record"
	"dnslab/internal/record/recordtest"
)

func TestShortenedTrialsStandInAndAreNeverPooled(t *testing.T) {
	scenarios := []plan.Scenario{recordtest.Scenario("a"), recordtest.Scenario("b")}
	short := recordtest.Plan(1, 1, scenarios...)
	short.Profile = plan.FirstPassProfile
	for own, want := range map[int]struct {
		profile string
		trials  int
	}{0: {plan.FirstPassProfile, 2}, 1: {plan.FirstPassProfile, 2}, 2: {"quick", 2}, 5: {"quick", 5}} {
		dir, whole := t.TempDir(), recordtest.Lab{}.Run(recordtest.Plan(1, 3, scenarios...))
		whole.Trials, whole.Finished = whole.Trials[:own], time.Time{}
		if err := recordtest.Store(whole, dir); err != nil {
			t.Fatal(err)
		}
		if err := recordtest.Store(recordtest.Lab{}.Run(short), filepath.Join(dir, record.FirstPass)); err != nil {
			t.Fatal(err)
		}
		got, err := record.OpenProvisional(dir)
		if err != nil {
			t.Fatal(err)
		}
		if got.Plans[0].Profile != want.profile || len(got.Trials) != want.trials {
			t.Errorf("after %d trials of full length: profile %s with %d trials, want %+v", own, got.Plans[0].Profile, len(got.Trials), want)
		}
		if plain, err := record.Open(dir); err != nil || len(plain.Trials) != own {
			t.Errorf("Open gave the first pass too, or failed: %v", err)
		}
	}
}

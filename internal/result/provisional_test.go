package result_test

import (
	"path/filepath"
	"testing"
	"time"

	"dnslab/internal/result"
	"dnslab/internal/result/resulttest"
	"dnslab/internal/study"
)

func TestShortenedTrialsStandInAndAreNeverPooled(t *testing.T) {
	scenarios := []study.Scenario{resulttest.Scenario("a"), resulttest.Scenario("b")}
	short := resulttest.Plan(1, 1, scenarios...)
	short.Profile = study.FirstPassProfile
	for own, want := range map[int]struct {
		profile string
		trials  int
	}{0: {study.FirstPassProfile, 2}, 1: {study.FirstPassProfile, 2}, 2: {"quick", 2}, 5: {"quick", 5}} {
		dir, whole := t.TempDir(), resulttest.Lab{}.Run(resulttest.Plan(1, 3, scenarios...))
		whole.Trials, whole.Finished = whole.Trials[:own], time.Time{}
		if err := resulttest.Store(whole, dir); err != nil {
			t.Fatal(err)
		}
		if err := resulttest.Store(resulttest.Lab{}.Run(short), filepath.Join(dir, result.FirstPass)); err != nil {
			t.Fatal(err)
		}
		got, err := result.OpenProvisional(dir)
		if err != nil {
			t.Fatal(err)
		}
		if got.Plans[0].Profile != want.profile || len(got.Trials) != want.trials {
			t.Errorf("after %d trials of full length: profile %s with %d trials, want %+v", own, got.Plans[0].Profile, len(got.Trials), want)
		}
		if plain, err := result.Open(dir); err != nil || len(plain.Trials) != own {
			t.Errorf("Open gave the first pass too, or failed: %v", err)
		}
	}
}

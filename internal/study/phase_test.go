package study

import (
	"fmt"
	"strings"
	"testing"

	"dnslab/internal/plan"
)

func builtIn(t *testing.T, name string, set map[string]string) (plan.Plan, error) {
	t.Helper()
	s, err := Open(name)
	if err != nil {
		t.Fatal(err)
	}
	return s.Plan(Options{Set: set})
}

func TestPhasesFollowTheParametersThatTheyDependOn(t *testing.T) {
	for _, c := range []struct{ study, scenario, key, value, want string }{
		{"dnssec-ecc", "online-unbound", "repeats", "1", "[{before 0s 2s} {during 2s 6s} {late 4s 6s} {after 6s 15s}]"},
		{"dnssec-ecc", "online-unbound", "flood_duration", "3s", "[{before 0s 2s} {during 2s 5s} {late 3s 5s} {after 5s 15s}]"},
		{"dnssec-ecc", "nsec3-unbound", "flood_from", "1s", "[{before 0s 1s} {during 1s 5s} {late 3s 5s} {after 5s 7s}]"},
		{"dnssec-ecc", "nsec3-unbound", "flood_late", "3s", "[{before 0s 2s} {during 2s 6s} {late 3s 6s} {after 6s 7s}]"},
		{"dnssec-ecc", "traffic-unbound", "ttl_max", "5s", "[{steady 5s 10s}]"},
		{"dnssec-ecc", "traffic-unbound", "settle", "3s", "[{steady 3s 10s}]"},
		{"dnssec-validation", "heavy-on", "duration", "40s", "[{first 0s 2s} {last 38s 40s}]"},
		{"dnssec-validation", "heavy-on", "last_from", "4s", "[{first 0s 2s} {last 4s 5s}]"},
	} {
		plan, err := builtIn(t, c.study, map[string]string{c.key: c.value})
		s, _ := plan.Scenario(c.scenario)
		if got := fmt.Sprint(s.Phases); err != nil || got != c.want {
			t.Errorf("%s=%s gives %s, %v; want %s", c.key, c.value, got, err, c.want)
		}
	}
}

func TestBordersThatDoNotFitAreRefused(t *testing.T) {
	for _, c := range []struct{ key, value, want string }{
		{"flood_duration", "500ms", "the last 2s of a load that lasts 500ms"},
		{"flood_duration", "7s", "after the main load"},
		{"flood_to", "7s", "no such parameter"},
		{"flood_late", "flod.start", `did you mean "flood.start"`},
		{"flood_late", "4", "is not a duration"},
	} {
		_, err := builtIn(t, "dnssec-ecc", map[string]string{c.key: c.value})
		if err == nil || !strings.Contains(err.Error(), c.want) {
			t.Errorf("%s=%s: got %v, want %q", c.key, c.value, err, c.want)
		}
	}
}

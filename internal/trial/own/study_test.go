package own_test

import (
	"testing"

	"dnslab/internal/plan"
	"dnslab/internal/study"
	"dnslab/internal/trial/own"
)

func init() {
	own.Planned = func(t *testing.T, text string) plan.Plan {
		t.Helper()
		s, err := study.Parse("s.yaml", []byte(text), ".")
		if err != nil {
			t.Fatal(err)
		}
		p, err := s.Plan(study.Options{})
		if err != nil {
			t.Fatal(err)
		}
		return p
	}
}

package main

import (
	"path/filepath"
	"testing"

	"github.com/rogpeppe/go-internal/testscript"

	"dnslab/internal/record/recordtest"
	"dnslab/internal/sizing/sizingtest"
	"dnslab/internal/study"
)

func TestSize(t *testing.T) {
	plans, _, err := study.PlanAll(t.Context(), []string{"sizing"}, study.Options{Set: map[string]string{"server": "bind-resolver", "repeats": "1"}})
	if err != nil {
		t.Fatal(err)
	}
	run := sizingtest.Run(plans[0])
	runScripts(t, "testdata/size", func(env *testscript.Env) error {
		return recordtest.Store(run, filepath.Join(env.WorkDir, "results", "latest"))
	})
}

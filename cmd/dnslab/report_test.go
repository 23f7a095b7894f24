package main

import (
	"errors"
	"path/filepath"
	"testing"

	"github.com/rogpeppe/go-internal/testscript"

	"dnslab/internal/record/recordtest"
)

func TestReport(t *testing.T) {
	runScripts(t, "testdata/report", func(env *testscript.Env) error {
		run := recordtest.Lab{}.Run(recordtest.Plan(1, 6, recordtest.Scenario("plain")))
		err := recordtest.Store(run, filepath.Join(env.WorkDir, "results", "latest"))
		run.Trials[0].Error = "the pod was evicted"
		// Text that would change a terminal's colour, in a run from someone else.
		loud := recordtest.Lab{}.Run(recordtest.Plan(1, 2, recordtest.Scenario("loud\x1b[31m")))
		loud.Plans[0].Title, loud.Host.CPU, loud.Trials[0].Error = "\x1b[31m", "\u009b31m", "\x1b[31m"
		err = errors.Join(err, recordtest.Store(loud, filepath.Join(env.WorkDir, "loud")))
		return errors.Join(err, recordtest.Store(run, filepath.Join(env.WorkDir, "invalid")))
	})
}

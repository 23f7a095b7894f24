package trial

import (
	"fmt"
	"slices"
	"strings"
	"testing"

	"pgregory.net/rapid"
)

// machine numbers its CPUs as Linux does: a core's second thread comes after every first one.
func machine(cores, threads int) (all [][]int) {
	for core := range cores {
		var cpus []int
		for thread := range threads {
			cpus = append(cpus, core+thread*cores)
		}
		all = append(all, cpus)
	}
	return all
}

func TestShares(t *testing.T) {
	for name, c := range map[string]struct {
		cores           [][]int
		server, threads int
		upstream        bool
		want, warning   string
	}{
		"two cores":            {machine(2, 1), 1, 1, false, "[1] [0] [] [0]", "apart from Kubernetes"},
		"two cores, upstream":  {machine(2, 1), 1, 1, true, "[1] [0] [0] [0]", "apart from the upstream server"},
		"the paper's on two":   {machine(2, 1), 4, 4, false, "[1] [0] [] [0]", "has 1 of the 4 cores"},
		"plenty":               {machine(6, 1), 1, 1, true, "[5] [3 4] [2] [0 1]", ""},
		"a sibling stays idle": {machine(4, 2), 1, 1, false, "[3] [2 6] [] [0 4 1 5]", ""},
		"one core's threads":   {machine(1, 2), 1, 1, false, "[1] [0] [] [0]", "one physical core"},
		"a server's own VM":    {machine(6, 1), 4, 0, false, "[2 3 4 5] [0 1] [0 1] [0 1]", ""},
		"too small a VM":       {machine(2, 2), 4, 0, true, "[1 3] [0 2] [0 2] [0 2]", "has 2 of the 4 cores"},
		"the load's own VM":    {machine(6, 1), 0, 2, false, "[] [2 3 4 5] [0 1] [0 1]", ""},
		"only the upstream":    {machine(4, 1), 0, 0, true, "[] [0] [1 2 3] [0]", ""},
		"one CPU":              {machine(1, 1), 1, 1, false, "[0] [0] [] [0]", "one CPU"},
	} {
		p := share(c.cores, c.server, c.threads, c.upstream)
		warnings := strings.Join(p.warnings, " ")
		if got := fmt.Sprint(p.server, p.generator, p.upstream, p.spare); got != c.want || !strings.Contains(warnings, c.warning) || c.warning == "" && warnings != "" {
			t.Errorf("%s: got %s and %q, want %s and %q", name, got, warnings, c.want, c.warning)
		}
	}
}

func TestServerNeverSharesAPhysicalCore(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		cores := rapid.IntRange(2, 32).Draw(t, "cores")
		p := share(machine(cores, rapid.IntRange(1, 2).Draw(t, "smt")), rapid.IntRange(1, 16).Draw(t, "server"), rapid.IntRange(1, 16).Draw(t, "threads"), true)
		if len(p.server) == 0 || len(p.generator) == 0 || len(p.upstream) == 0 || len(p.spare) == 0 {
			t.Fatalf("a process has no CPU: %+v", p)
		}
		for _, other := range slices.Concat(p.generator, p.upstream, p.spare) {
			if slices.ContainsFunc(p.server, func(cpu int) bool { return cpu%cores == other%cores }) {
				t.Fatalf("CPU %d is on a core of the server's: %+v", other, p)
			}
		}
	})
}

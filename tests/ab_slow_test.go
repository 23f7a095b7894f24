//go:build e2e && slow

package tests

import (
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"dnslab/internal/analysis"
)

// A cache sets AA, ages its TTLs and caps them, and none of that is a difference.
func TestABSeesNoDifferenceInACache(t *testing.T) {
	cached := files{"Corefile": ". {\n  forward . /etc/resolv.conf\n  cache 30\n}\n"}
	log := queryLog(t, "10.1.1.1 a.example A", "10.1.1.2 a.example A", "10.1.1.1 a.example TXT")
	c, o := ab(t, 0, "Corefile", cached, cached.edited(t, "Corefile", "  cache 30\n", ""), log, "--cpu-profile")
	forwards := func(g analysis.Growth) bool {
		return strings.Contains(g.Function, "orward") || strings.Contains(g.Function, "proxy")
	}
	if c.Answers.Differing() > 0 || !slices.ContainsFunc(c.Grew, forwards) {
		t.Errorf("%q, and %+v grew", differences(c), c.Grew)
	}
	if a, b := *o.scenario(t, "a").Value("upstream_percent"), *o.scenario(t, "b").Value("upstream_percent"); a > 5 || b < 99 {
		t.Errorf("they forwarded %.0f%% and %.0f%%", a, b)
	}
}

func TestABMakesTheLabThatItNeedsAndRunsAnImage(t *testing.T) {
	remakesLab(t)
	_, state := theLab(t)
	dnslab(t, 0, "down")
	t.Cleanup(func() { sh(t, program, "up") })
	c, o := ab(t, 0, "named.conf", withViews, withViews, viewsLog(t), "--image-b", state.Images["bind"])
	if c.Answers.Differing() > 0 || o.run.Runner != "docker" || o.run.Versions["bind in "+state.Images["bind"]] == "" {
		t.Errorf("%q, under %s with %v", differences(c), o.run.Runner, o.run.Versions)
	}
	dnslab(t, 1, "status")

	dnslab(t, 0, "up")
	again := bench(t, 0, filepath.Join(o.dir, "study.yaml"), "--within", "1s")
	if again.run.Runner != "kind" || again.Changes[0].Answers.Asked != c.Answers.Asked {
		t.Errorf("the study that it left gave %+v under %s", again.Changes, again.run.Runner)
	}
}

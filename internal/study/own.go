package study

import (
	"errors"
	"fmt"
	"maps"
	"slices"

	"dnslab/internal/plan"
)

// OwnMaxRate is the parameter that takes the value of Options.OwnMaxRate, in a study that declares it.
const OwnMaxRate = "own_max_rate"

// CheckOwn says what keeps a scenario from such a server, whatever its cap. Each line starts with a key.
func CheckOwn(s plan.Scenario) error {
	problems := []error{checkOwnSetup(s), checkEngine(s, s.Load.Engine), checkOwnLoad(s.Load, s.Search != nil)}
	for _, name := range slices.Sorted(maps.Keys(s.Loads)) {
		further := plan.Scenario{Load: s.Loads[name].Load}
		further.Load.Target = plan.Own
		problems = append(problems, CheckOwn(further))
	}
	return errors.Join(problems...)
}

func checkOwnSetup(s plan.Scenario) error {
	var problems []error
	refuse := func(when bool, key, why string) {
		if when {
			problems = append(problems, fmt.Errorf("%s cannot be used with a server of your own, since %s: remove it", key, why))
		}
	}
	refuse(s.Restart, "restart", "dnslab never restarts that")
	refuse(s.ColdStart, "cold_start", "dnslab never restarts that")
	refuse(s.RTT > 0, "rtt", "the path to that is a real one")
	refuse(len(s.Actors) > 0, "actors", "their queries cannot be held to its max_rate")
	return errors.Join(problems...)
}

func checkOwnLoad(l plan.Load, searched bool) error {
	switch {
	case l.Rate == 0 && l.Replay == nil && !searched:
		return errors.New("rate is missing: a server of your own is never loaded as fast as it answers. Give a rate, a sweep or a search")
	case l.RandomLabel:
		return errors.New("random_label cannot be used with a server of your own, which may pass every such query on to other people's: remove it")
	case l.List != "":
		return errors.New("list names queries of the lab's zone, which is not on a server of your own: give a file in queries")
	}
	return nil
}

// checkOwn places what CheckOwn would find. n is the scenario, and written is n without the defaults.
func (p *planner) checkOwn(s plan.Scenario, n, written *node) {
	report := func(at *node, err error) {
		if err != nil {
			p.addLoadProblems(at, err)
		}
	}
	report(n, checkOwnSetup(s))
	report(n.Near("load"), checkOwnLoad(s.Load, s.Search != nil || n.Has("sweep")))
	for name, l := range s.Loads {
		report(n.Near("loads", name), checkOwnLoad(l.Load, false))
	}
	for _, key := range []string{"servers", "server_cores"} {
		if written.Has(key) {
			p.Add(written.Near(key), "%s cannot be used with a server of your own, since dnslab never configures that: remove it", key)
		}
	}
	if scale := p.study.root.Get("scale"); scale != nil && !scale.Null() {
		p.Add(scale, "scale loads a server as fast as it answers, so it cannot be in a study of a server of your own: remove it")
	}
}

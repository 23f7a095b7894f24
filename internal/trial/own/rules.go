package own

import (
	"errors"
	"fmt"

	"dnslab/internal/catalog"
	"dnslab/internal/plan"
)

// Check says what keeps a scenario from such a server, whatever its cap.
func Check(s plan.Scenario) error {
	problems := []error{CheckSetup(s)}
	for i, l := range s.AllLoads() {
		problems = append(problems, CheckEngine(l.Engine), CheckLoad(l, i == 0 && s.Search != nil))
	}
	return errors.Join(problems...)
}

// CheckEngine refuses one that could pass the cap.
func CheckEngine(engine string) error {
	if can := catalog.Can(engine); !can.MaxRate || !can.SecureOptions {
		return fmt.Errorf("the engine %s cannot load a server of your own: "+
			"only native keeps to max_rate after a stall, and verifies certificates", engine)
	}
	return nil
}

// CheckSetup refuses what needs a server of the lab's. Each line of its error starts with a key.
func CheckSetup(s plan.Scenario) error {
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

// CheckLoad refuses a load that has no bound, or that is for the lab's zone.
func CheckLoad(l plan.Load, searched bool) error {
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

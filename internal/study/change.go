package study

import (
	"errors"
	"fmt"

	"dnslab/internal/plan"
	"dnslab/internal/unit"
)

type fileChange struct {
	Of           []string   `json:"of" jsonschema:"required" jsonschema_description:"The scenario before the change, and the one after. They send the same queries."`
	LatencyOf    []string   `json:"latency_of" jsonschema_description:"The same two under a rate, from which latency is taken."`
	FailIfSlower unit.Share `json:"fail_if_slower" jsonschema_description:"Fail the command if the answers differ, or the second gives this much fewer for each CPU-second. It is also the tolerance, which is otherwise 5%."`
}

func (p *planner) addChange(n *node) {
	var file fileChange
	if n == nil || n.Null() || !p.Decode(n, property(fileSchema(), "change"), "the change", &file) {
		return
	}
	pair := func(key string) (pair [2]string) {
		before := len(p.Problems)
		found := ids(p.expand(n.Get(key).Elements(), false))
		if n.Has(key) && len(found) != 2 && len(p.Problems) == before && !p.incomplete {
			p.Add(n.Near(key), "%s takes two different scenarios, and this names %d", key, len(found))
		}
		copy(pair[:], found)
		return pair
	}
	p.plan.Change = &plan.Change{Of: pair("of"), LatencyOf: pair("latency_of"), FailIfSlower: file.FailIfSlower}
	if n.Has("fail_if_slower") && (file.FailIfSlower <= 0 || file.FailIfSlower >= 1) {
		p.Add(n.Near("fail_if_slower"), "fail_if_slower must be above 0%% and below 100%%")
	}
	if err := checkChange(p.plan); err != nil && len(p.Problems) == 0 {
		p.Add(n.Near("of"), "%v", err)
	}
}

// checkChange says why the two sides' answers cannot be compared. A side may have been left out.
func checkChange(p plan.Plan) error {
	if p.Change == nil {
		return nil
	}
	from, hasFrom := p.Scenario(p.Change.Of[0])
	to, hasTo := p.Scenario(p.Change.Of[1])
	switch {
	case plan.Whole(p.Change.Of[0]) != p.Change.Of[0] || plan.Whole(p.Change.Of[1]) != p.Change.Of[1]:
		return errors.New("a change is between whole scenarios")
	case !hasFrom || !hasTo:
	case from.Own() || to.Own():
		return errors.New("a change is judged with copies of the server, and dnslab cannot copy a running one of yours: run its configuration with the target custom")
	case from.Load.Queries == "" || from.Load.Queries != to.Load.Queries || from.Load.FromClients != to.Load.FromClients:
		return fmt.Errorf("%s and %s must have the same load.queries and from_clients, for their answers to be compared", from.ID, to.ID)
	}
	return nil
}

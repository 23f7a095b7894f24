package plan

import (
	"bytes"
	"cmp"
	"encoding/json"
	"maps"
	"slices"
	"strings"

	"dnslab/internal/load"
	"dnslab/internal/unit"
)

// Scenario is one thing to measure.
type Scenario struct {
	ID    string `json:"id"`
	Title string `json:"title,omitempty"`
	// Group keeps scenarios next to each other in every round, so that their pairs are close.
	Group   string `json:"group,omitempty"`
	Repeats int    `json:"repeats"`
	// Open means that the study left the repeats to dnslab. An open question gets more, and a run that is
	// short of time fewer.
	Open bool `json:"open,omitempty"`
	// Servers holds the full settings of each server on the path from Load.Target.
	Servers map[string]json.RawMessage `json:"servers"`
	// Hops names those servers in order. Format 1 may lack it, so it is read through Path.
	Hops []string `json:"path,omitempty"`
	// Instance says which of each of them it uses, counting from 1. Zero is the first too.
	Instance int `json:"instance,omitempty"`
	// Arm takes the place of Instance while the scenario is in a block.
	Arm *Arm `json:"-"`
	// ServerCores is how many cores the server under test, Load.Target, should have to itself.
	ServerCores int  `json:"server_cores"`
	Load        Load `json:"load"`
	// Loads are sent to Load.Target as well, each from its own start. They end no later than Load.
	// The id SCENARIO/NAME names one.
	Loads map[string]Further `json:"loads,omitempty"`
	// Actors holds the full settings of what else runs for as long as Load does, by kind.
	Actors map[string]json.RawMessage `json:"actors,omitempty"`
	// Faults are done to its servers in each trial.
	Faults []Fault `json:"faults,omitempty"`
	// Phases are parts of a trial that have figures of their own. The ids SCENARIO/PHASE and
	// SCENARIO/LOAD/PHASE name them.
	Phases []load.Phase `json:"phases,omitempty"`
	// Pods is how many load pods share Load. Zero is as many as its connections need.
	Pods int `json:"pods,omitempty"`
	// RTT is added to the round trip between the pods and the servers.
	RTT unit.Duration `json:"rtt,omitempty"`
	// UpstreamRTT is added to the round trip between CoreDNS and BIND.
	UpstreamRTT unit.Duration `json:"upstream_rtt,omitempty"`
	// Restart gives each trial a new server under test, which is then primed as usual.
	Restart bool `json:"restart,omitempty"`
	// ColdStart restarts the servers before each trial, and has no priming and no warm-up.
	ColdStart bool `json:"cold_start,omitempty"`
	// Metered has it skipped on a host that does not measure its energy.
	Metered bool `json:"metered,omitempty"`
	// Host holds machine-wide kernel settings, such as net.core.busy_poll. A scenario with any is
	// skipped unless the user allows it.
	Host   map[string]int `json:"host,omitempty"`
	Expect Expect         `json:"expect"`
	// Search makes each trial a capacity search.
	Search *Search `json:"search,omitempty"`
	// SweepOf is the id of the scenario whose rate sweep this one is a point of.
	SweepOf string `json:"sweep_of,omitempty"`
}

// UnmarshalJSON undoes the indenting of stored settings, so that equal settings are equal bytes.
func (s *Scenario) UnmarshalJSON(text []byte) error {
	type plain Scenario
	return unmarshalCompact(text, (*plain)(s))
}

func unmarshalCompact(text []byte, target any) error {
	var compact bytes.Buffer
	if err := json.Compact(&compact, text); err != nil {
		return err
	}
	return json.Unmarshal(compact.Bytes(), target)
}

// Path returns the server under test, then those behind it. It is empty for the user's own.
func (s Scenario) Path() []string {
	if s.Hops != nil || s.Own() {
		return s.Hops
	}
	// Plans were first stored without the order. They had at most one server between the target and these.
	path := []string{s.Load.Target}
	for _, name := range append(slices.Sorted(maps.Keys(s.Servers)), "bind", "internet") {
		if s.Servers[name] != nil && name != s.Load.Target {
			path = append(slices.DeleteFunc(path, func(listed string) bool { return listed == name }), name)
		}
	}
	return path
}

// MaxPods is how many addresses the lab keeps for load pods.
const MaxPods = 48

// LoadPods is how many pods the main load asks for.
func (s Scenario) LoadPods() int {
	// Well below the 20,000 descriptors of the most modest hosts, and a pod's ports.
	const connectionsPerPod = 16_000
	return cmp.Or(s.Pods, (max(1, s.Load.Connections)+connectionsPerPod-1)/connectionsPerPod)
}

// AllLoads returns the main load, and then the further ones in the order of their names.
func (s Scenario) AllLoads() []Load {
	all := []Load{s.Load}
	for _, name := range slices.Sorted(maps.Keys(s.Loads)) {
		all = append(all, s.Loads[name].Load)
	}
	return all
}

// Own is the target that stands for the user's own server, which dnslab does not run.
const Own = "own"

// Own reports whether the scenario loads that server.
func (s Scenario) Own() bool { return s.Load.Target == Own }

// End is when the main load stops sending.
func (s Scenario) End() unit.Duration { return s.Load.Warmup + s.Load.Duration }

// Load is a scenario's load.
type Load struct {
	load.Shape
	Engine string `json:"engine"`
	// Target names the server under test.
	Target string `json:"target"`
	// Queries is a query list or a capture. Empty asks for each record of the zone under test.
	Queries unit.File `json:"queries,omitempty"`
	// Columns say where a table in Queries has its questions.
	load.Columns
	// List names one of the zone's further query lists, to send in place of its records.
	List string `json:"list,omitempty"`
	// Fit lowers its rate to suit the host.
	Fit *Fit `json:"fit,omitempty"`
}

// Fit holds a load to Times the throughput of the scenario To, a closed loop that is sent once before the trials.
type Fit struct {
	To    string  `json:"to" jsonschema:"required" jsonschema_description:"A scenario with no rate, whose throughput is measured before the trials."`
	Times float64 `json:"times" jsonschema:"required,minimum=0,maximum=100" jsonschema_description:"The load offers no more than so many times that throughput. 0 turns the fit off."`
}

// FittedTo returns the ids that the loads of some scenarios are fitted to.
func FittedTo(scenarios []Scenario) (ids []string) {
	for _, s := range scenarios {
		for _, l := range s.AllLoads() {
			if l.Fit != nil && !slices.Contains(ids, l.Fit.To) {
				ids = append(ids, l.Fit.To)
			}
		}
	}
	return ids
}

// ReplaysCapture reports whether the load plays real traffic.
func (l Load) ReplaysCapture() bool { return l.Replay != nil && l.Replay.Synthetic == nil }

// NoEngine is the engine of a scenario whose actors do all the work. It only keeps the time.
const NoEngine = "none"

// Further is a load beside a scenario's main one. The native engine sends it, with no warm-up.
type Further struct {
	Load
	// Start counts from the start of the main load, warm-up included.
	Start  unit.Duration `json:"start,omitempty"`
	Expect Expect        `json:"expect"`
}

// Expect is what a scenario counts as normal.
type Expect struct {
	// Rcodes are the expected response codes. Any other makes a trial invalid. An empty list accepts all.
	Rcodes []string `json:"rcodes,omitzero"`
	// Loss is the share of queries that may go unanswered without a warning.
	Loss unit.Share `json:"loss"`
	// Servfail is the share of answers that may be SERVFAIL though Rcodes lacks it, as under intended overload.
	Servfail unit.Share `json:"servfail,omitempty"`
	// Cached says that answers from the cache of the server under test are intended, and need no warning.
	Cached bool `json:"cached,omitempty"`
}

// Stated reports whether the response codes of a load are settled. They are not with the user's own
// queries and no list, and a trial is then invalid only if most answers are errors.
func (e Expect) Stated(l Load) bool { return e.Rcodes != nil || l.Queries == "" }

// Search looks for the highest rate that holds both limits.
type Search struct {
	From unit.Rate `json:"from"`
	To   unit.Rate `json:"to"`
	// Loss counts intended queries that were not answered, so a missed rate fails too.
	Loss unit.Share    `json:"loss"`
	P99  unit.Duration `json:"p99"`
	// Step is the length of the short loads. Load.Duration is that of the confirming ones.
	Step unit.Duration `json:"step"`
	// Precision ends the search when the rates that held and failed are this close.
	Precision unit.Share `json:"precision"`
}

// Part is a piece of a scenario with figures of its own: a phase, a further load, or a phase of that load.
type Part struct {
	ID string
	// Load names a further load, and is empty for the main one.
	Load string
	// Phase has no name where the part is the whole of a further load.
	Phase load.Phase
}

// Parts lists the phases, then each further load followed by the phases during which it sends.
func (s Scenario) Parts() []Part {
	var parts []Part
	for _, phase := range s.Phases {
		parts = append(parts, Part{ID: s.ID + "/" + phase.Name, Phase: phase})
	}
	for _, name := range slices.Sorted(maps.Keys(s.Loads)) {
		l, id := s.Loads[name], s.ID+"/"+name
		parts = append(parts, Part{ID: id, Load: name})
		for _, phase := range s.Phases {
			if phase.To > l.Start && phase.From < l.Start+l.Duration {
				parts = append(parts, Part{id + "/" + phase.Name, name, phase})
			}
		}
	}
	return parts
}

// Whole returns the id of the scenario that a part belongs to, and any other id as it is.
func Whole(id string) string {
	whole, _, _ := strings.Cut(id, "/")
	return whole
}

// ClosedLoop reports whether the main load is sent as fast as answers come back.
func (s Scenario) ClosedLoop() bool {
	l := s.Load
	return l.Rate == 0 && s.Search == nil && l.Replay == nil && !l.HoldIdle && l.Engine != NoEngine
}

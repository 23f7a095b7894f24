package study

import (
	"bytes"
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"path/filepath"
	"slices"
	"strings"
	"sync"

	"github.com/invopop/jsonschema"
	validator "github.com/santhosh-tekuri/jsonschema/v6"

	"dnslab/internal/catalog"
	"dnslab/internal/plan"
	"dnslab/internal/record"
	"dnslab/internal/server"
	"dnslab/internal/x/document"
	"dnslab/internal/x/secret"
)

// ErrRedacted means that a scenario cannot run as it is stored.
var ErrRedacted = errors.New("it needs a key or a password, which a run's folder does not hold")

// PlansToRun reads the plans of the run in dir, or says why they cannot be run again.
func PlansToRun(dir string) ([]plan.Plan, error) {
	plans, err := record.WholePlans(dir)
	if err != nil {
		return nil, err
	}
	path := filepath.Join(dir, "run.json")
	for _, p := range plans {
		err := Check(p)
		if errors.Is(err, ErrRedacted) {
			return nil, fmt.Errorf("%s: %w.\nOnly the account that made the run has it, and only while this file is unedited. "+
				"Run the study file again, or write each secret in place of %s in a copy of the folder's run.json",
				path, err, secret.Mark)
		} else if err != nil {
			return nil, fmt.Errorf("%s holds settings that no study file gives: %w", path, err)
		}
	}
	return plans, nil
}

// Check holds a stored plan, which anyone may have written, to the rules and limits of a study file.
// It covers what is run. What is only reported needs none: a report takes any plan.
func Check(p plan.Plan) error {
	if !document.IsID(p.Study) {
		return fmt.Errorf("%.100q cannot name a study", p.Study)
	}
	if len(p.Scenarios) > maxScenarios {
		return fmt.Errorf("%s has more than the limit of %d scenarios", p.Study, maxScenarios)
	}
	repeats := map[string]int{}
	for _, s := range p.Scenarios {
		if _, taken := repeats[s.ID]; taken {
			return fmt.Errorf("%s has two scenarios named %.100q", p.Study, s.ID)
		}
		if err := checkScenario(s); err != nil {
			return fmt.Errorf("the scenario %.100q of %s: %w", s.ID, p.Study, err)
		}
		for file := range inputsOf(s) {
			if _, noted := p.Inputs[file]; !noted {
				return fmt.Errorf("the scenario %s of %s reads %s, which is not among its inputs", s.ID, p.Study, file)
			}
		}
		repeats[s.ID] = s.Repeats
	}
	seen := map[plan.Slot]bool{}
	for _, slot := range p.Trials {
		if slot.Round < 1 || slot.Round > repeats[plan.Original(slot.Scenario)] || seen[slot] {
			return fmt.Errorf("%s has round %d of %.100q once too often", p.Study, slot.Round, slot.Scenario)
		}
		seen[slot] = true
	}
	for _, b := range p.Blocks {
		if err := checkBlock(p, b); err != nil {
			return err
		}
	}
	if p.Scale != nil && (repeats[p.Scale.Scenario] == 0 || p.Scale.Share < 0 || p.Scale.Share > 1) {
		return fmt.Errorf("the scale of %s needs one of its scenarios, and a share up to 100%%", p.Study)
	}
	return checkChange(p)
}

// Adopt readies a plan that was made from another run's settings: it notes the files that they name, and checks it.
func Adopt(p *plan.Plan) error {
	p.Inputs = inputsOf(p.Scenarios...)
	return cmp.Or(Check(*p), p.RefreshInputs())
}

func checkScenario(s plan.Scenario) error {
	if id, rate, swept := strings.Cut(s.ID, "@"); !document.IsID(id) || swept && !document.IsID(rate) {
		return errors.New("that cannot be an id")
	}
	var values map[string]any
	text, err := json.Marshal(s)
	if err != nil || json.Unmarshal(text, &values) != nil {
		return errors.New("its settings are damaged")
	}
	if bytes.Contains(text, []byte(secret.Mark)) {
		return ErrRedacted
	}
	delete(values, "sweep_of")
	delete(values, "path")
	delete(values, "open")
	if invalid, ok := errors.AsType[*validator.ValidationError](storedSchema().Validate(values)); ok {
		for len(invalid.Causes) > 0 {
			invalid = invalid.Causes[0]
		}
		return fmt.Errorf("this dnslab does not accept what it has %.300v", invalid.Error())
	}
	if s.Load.Engine == "" || s.Load.Target == "" || s.ServerCores == 0 {
		return errors.New("it needs load.engine, load.target and server_cores")
	}
	if path := catalog.Path(s.Load.Target, s.Servers); !slices.Equal(s.Path(), path) {
		return fmt.Errorf("its settings lead through %v, and its path and servers must be just those", path)
	}
	if r := s.Search; r != nil && (r.From <= 0 || r.To <= r.From || r.Step <= 0 || r.Precision <= 0) {
		return errors.New("a search goes from a rate above 0 to a higher one, with a step and a precision")
	}
	problems := []error{shapeOf(s).Validate(), checkEngine(s, s.Load.Engine), checkClients(s)}
	for name, l := range s.Loads {
		withMain := l.Target == s.Load.Target && l.Start+l.Duration <= s.End()
		if !document.IsID(name) || !catalog.Can(l.Engine).Phases || !withMain {
			return fmt.Errorf("the load %.100q needs a plain name, the native engine, and the main load's target and end", name)
		}
		problems = append(problems, l.Validate(), catalog.Engines[l.Engine].Check(l.Shape))
	}
	for name, settings := range s.Servers {
		if known := catalog.Servers[name]; known != nil {
			problems = append(problems, checkSettings(known.Defaults(), settings))
		}
	}
	for name, settings := range s.Actors {
		problems = append(problems, checkSettings(catalog.Actors[name].Settings(), settings))
	}
	for i := range s.Faults {
		problems = append(problems, checkFault(s, i))
	}
	return errors.Join(problems...)
}

// checkSettings lays the given settings over the defaults, and checks them.
func checkSettings(defaults any, given json.RawMessage) error {
	if given != nil {
		if err := json.Unmarshal(given, defaults); err != nil {
			return err
		}
	}
	return server.Check(defaults)
}

// storedSchema holds a scenario to a file's keys, choices and bounds. Go's types have checked all else.
var storedSchema = sync.OnceValue(func() *validator.Schema {
	scenario := property(buildSchema(), "scenarios").Items
	property(scenario, "servers").Properties.Delete(targetKey)
	walk(scenario, func(s *jsonschema.Schema) {
		// A zero stands for a key that the file left out.
		s.If = &jsonschema.Schema{Enum: []any{0, "", nil}}
		s.Else = &jsonschema.Schema{Enum: s.Enum, Minimum: s.Minimum, Maximum: s.Maximum}
		s.Type, s.Enum, s.Minimum, s.Maximum, s.Required = "", nil, "", "", nil
	})
	// The schema is made from types alone, so any test of Check shows that this cannot fail.
	text, _ := json.Marshal(scenario)
	parsed, _ := validator.UnmarshalJSON(bytes.NewReader(text))
	compiler := validator.NewCompiler()
	_ = compiler.AddResource("urn:scenario", parsed)
	return compiler.MustCompile("urn:scenario")
})

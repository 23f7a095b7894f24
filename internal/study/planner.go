package study

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"

	"dnslab/internal/catalog"
	"dnslab/internal/plan"
	"dnslab/internal/unit"
	"dnslab/internal/x/document"
)

// Options are the user's choices for a run.
type Options struct {
	// Profile is quick unless given.
	Profile string
	// Only keeps the scenarios whose id, or whose sweep's id, matches one of these patterns.
	Only []string
	// Engine replaces every scenario's. Those that it cannot send go to Plan.Refused.
	Engine string
	// Seed decides the order of trials.
	Seed uint64
	// Set overrides parameters, after the profile.
	Set map[string]string
	// OwnMaxRate is the environment's own.max_rate, or zero.
	OwnMaxRate unit.Rate
}

// ErrNoMatch is wrapped by the error for an Options.Only that matches no scenario.
var ErrNoMatch = errors.New("no scenario matches")

// planner resolves a study under one set of options.
type planner struct {
	document.Decoder
	ctx     context.Context
	study   *Study
	options Options
	plan    plan.Plan
	// ids holds where each scenario and sweep was named.
	ids map[string]*node
	// loads holds what the file says of the main load of each scenario and sweep.
	loads map[string]*node
	// incomplete is set when a scenario's id is not known, so that references to it cannot be checked.
	incomplete bool
	// filled counts the values that fill made.
	filled, filledElsewhere int
	// idle holds the scenarios with no repeats.
	idle []plan.Scenario
	// present holds what references can name, and elsewhere what only other profiles run.
	present, elsewhere []subject
	// byID finds a scenario or part among those present, without matching every id.
	byID map[string]subject
	// namesOnly is set for a planner that only learns another profile's ids, and reads no file.
	namesOnly bool
	// analysed is set once all analyses are read. Until then, a later one must not pass as another profile's.
	analysed bool
}

// Plan resolves the study. Mistakes in the file are returned all at once, as Problems.
func (s *Study) Plan(options Options) (plan.Plan, error) {
	return s.PlanContext(context.Background(), options)
}

// PlanContext is Plan, but stops reading a large capture when the context ends.
func (s *Study) PlanContext(ctx context.Context, options Options) (plan.Plan, error) {
	options.Profile = cmp.Or(options.Profile, "quick")
	if !slices.Contains(s.Profiles(), options.Profile) {
		return plan.Plan{}, fmt.Errorf("%s has no profile %q: %s", s.Name, options.Profile, document.Suggest(options.Profile, s.Profiles()))
	}
	if options.Engine != "" && catalog.Engines[options.Engine] == nil {
		return plan.Plan{}, fmt.Errorf("unknown engine %q: %s", options.Engine, document.Suggest(options.Engine, slices.Sorted(maps.Keys(catalog.Engines))))
	}
	p := &planner{Decoder: s.decoder(), ctx: ctx, study: s, options: options, ids: map[string]*node{}}
	parameters := p.resolve()
	p.addScale(p.fill(s.root.Get("scale"), parameters))
	p.addFigures(p.eachCell(s.root.Get("figures"), parameters))
	p.addClaims(p.fill(s.root.Get("claims"), parameters).Elements())
	p.addThresholds(p.fill(s.root.Get("thresholds"), parameters).Elements())
	p.addChange(p.fill(s.root.Get("change"), parameters))
	if err := cmp.Or(ctx.Err(), p.Problems.Err()); err != nil {
		return plan.Plan{}, err
	}
	if err := p.choose(); err != nil {
		return plan.Plan{}, err
	}
	if err := p.hashInputs(); err != nil {
		return plan.Plan{}, err
	}
	p.pair()
	p.plan.Order()
	return p.plan, nil
}

func (s *Study) decoder() document.Decoder {
	return document.Decoder{
		Findings: document.Findings{File: s.Name, Problems: slices.Clone(s.problems)},
		Dir:      s.dir,
		ListHint: ": to try several, use a matrix",
		Belongs: func(key string) string {
			if property(fileSchema(), "scenarios").Items.Properties.Value(key) == nil {
				return ""
			}
			return "directly in a scenario, or in the defaults"
		},
	}
}

// resolve reads the head, the scenarios and the analyses, and returns the parameters.
func (p *planner) resolve() scope {
	root, parameters := p.study.root, p.parameters()
	p.loads = map[string]*node{}
	// The sections are decoded one item at a time, below.
	head := root.Without("parameters", "profiles", "defaults", "scenarios", "scale", "analyses", "figures", "claims", "thresholds", "change", "lesson")
	schema := *fileSchema()
	schema.Required = []string{"study"}
	var file fileStudy
	p.Decode(p.fill(head, parameters), &schema, "the study", &file)
	p.plan = plan.Plan{
		Study: string(file.Study), Profile: p.options.Profile, Title: cmp.Or(file.Title, string(file.Study)),
		About: file.About, Source: file.Source, Setup: nilIfEmpty(file.Setup), Seed: p.options.Seed,
		WattsPerCore: file.WattsPerCore,
	}

	scenarios := root.Get("scenarios").Elements()
	if len(scenarios) == 0 {
		p.incomplete = true
		if document.Nearest("scenarios", head.Names()) == "" {
			p.Add(root.Near("scenarios"), `the study has no scenarios: list them under "scenarios:", as in "- id: first"`)
		}
	}
	if n := root.Get("scenarios"); n != nil && n.Kind == document.Mapping && n.Get("id") == nil {
		p.Add(n, `scenarios is a list: start each with a dash and its id, as in "- id: first"`)
		scenarios, p.incomplete = nil, true
	}
	defaults := p.section(root.Get("defaults"), "defaults")
	for _, key := range []string{"id", "title"} {
		if i := defaults.Index(key); i >= 0 {
			p.Add(defaults.Keys[i], "%s cannot have a default: give it in each scenario", key)
		}
	}
	for _, n := range scenarios {
		p.addScenarios(n, defaults.Without("id", "title"), parameters)
	}
	p.present, p.byID = subjects(p.plan.Scenarios), map[string]subject{}
	for _, s := range p.present {
		p.byID[s.id] = s
	}
	p.checkFits()
	for _, n := range p.eachCell(root.Get("analyses"), parameters) {
		p.addAnalysis(n)
	}
	p.analysed, p.elsewhere = true, nil
	return parameters
}

// nilIfEmpty keeps a plan equal to itself after JSON, which omits an empty list.
func nilIfEmpty[T any](list []T) []T {
	if len(list) == 0 {
		return nil
	}
	return list
}

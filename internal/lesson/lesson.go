// Package lesson reads and plays lessons. A lesson is a study file with one more key, which walks
// an audience through its scenarios and claims.
package lesson

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path"
	"path/filepath"
	"slices"
	"strconv"
	"strings"

	"github.com/samber/lo"

	"dnslab"
	"dnslab/internal/plan"
	"dnslab/internal/study"
	"dnslab/internal/x/document"
)

// Lesson is a lesson file that has been read and checked.
type Lesson struct {
	// File names it to "dnslab bench".
	File string
	// Plan is its study, with all the repeats that a verdict needs.
	Plan plan.Plan
	Script
}

// Script is what a file has under "lesson".
type Script struct {
	// Goal says what the audience can do afterwards.
	Goal  string `json:"goal"`
	Steps []Step `json:"steps" jsonschema:"required"`
	// Dashboard is the Grafana dashboard to link to. Empty is load.
	Dashboard string `json:"dashboard"`
	// Exercises says where they are.
	Exercises string `json:"exercises"`
}

// Step is one topic. It has at most one of Claim, Wire and Commands, and with none is only text.
type Step struct {
	Title string `json:"title" jsonschema:"required"`
	Say   string `json:"say"`
	// Ask invites a guess among the outcomes, before anything is run.
	Ask string `json:"ask"`

	// Claim names one of the study's, whose two scenarios are measured.
	Claim string `json:"claim"`
	// Chart holds the metrics to draw each second. Empty is qps.
	Chart []string `json:"chart" jsonschema:"enum=qps,enum=p50_ms,enum=p95_ms,enum=p99_ms"`
	// Metrics are listed with the claim's own.
	Metrics []string `json:"metrics"`

	// Wire names a scenario, of which one query is shown byte by byte.
	Wire string `json:"wire"`

	// Commands run in the load pod, with the servers set up as in Scenario.
	Commands []string `json:"commands"`
	Scenario string   `json:"scenario"`
	// Config is a regular expression for the lines of those servers' configuration to show.
	Config string `json:"config"`
	// Hide is a regular expression for what to leave out of the commands' output.
	Hide string `json:"hide"`

	Outcomes []Outcome `json:"outcomes"`
}

// Outcome is one way that a step can turn out.
type Outcome struct {
	// When is higher, same or lower for a claim, and for commands a regular expression for their output.
	When string `json:"when" jsonschema:"required"`
	// Guess is how it is offered as a choice.
	Guess string `json:"guess"`
	// Explain may quote a figure, as in {qps of udp}.
	Explain string `json:"explain" jsonschema:"required"`
}

// claim finds a step's claim.
func (l *Lesson) claim(step Step) (plan.Claim, bool) {
	return lo.Find(l.Plan.Claims, func(c plan.Claim) bool { return c.ID == step.Claim })
}

// pair returns the scenarios of a claim in the order of showing: its base first.
func (l *Lesson) pair(claim plan.Claim) (pair [2]plan.Scenario) {
	pair[0], _ = l.Plan.Scenario(claim.Of[1])
	pair[1], _ = l.Plan.Scenario(claim.Of[0])
	return pair
}

// Played is the plan of one showing: a single trial of each scenario that a step measures.
func (l *Lesson) Played() plan.Plan {
	p := l.Plan
	p.Scenarios, p.Trials, p.Blocks, p.Unpaired, p.Control = slices.Clone(p.Scenarios), nil, nil, nil, ""
	for i := range p.Scenarios {
		p.Scenarios[i].Repeats, p.Scenarios[i].Open = 1, false
	}
	for _, step := range l.Steps {
		if claim, measures := l.claim(step); measures {
			for _, s := range l.pair(claim) {
				p.Trials = append(p.Trials, plan.Slot{Scenario: s.ID, Round: 1})
			}
		}
	}
	p.Trials = lo.Uniq(p.Trials)
	return p
}

// Builtin is a lesson that comes with the program, from the file lessons/NUMBER-NAME.yaml.
type Builtin struct{ Number, Name, File string }

// Builtins lists them in order.
func Builtins() (all []Builtin) {
	files, _ := fs.Glob(dnslab.Files, "lessons/*.yaml") // Only a bad pattern fails.
	for i, file := range files {
		// The user's own files may be among them, with no number.
		number := strconv.Itoa(i + 1)
		all = append(all, Builtin{number, strings.TrimPrefix(strings.TrimSuffix(path.Base(file), ".yaml"), number+"-"), file})
	}
	return all
}

// Open reads a built-in lesson, by its number or name, or else a file.
func Open(ctx context.Context, word string) (*Lesson, error) {
	var names []string
	for _, b := range Builtins() {
		names = append(names, b.Name)
		ways := []string{b.Number, b.Name, b.Number + "-" + b.Name}
		if !slices.ContainsFunc(ways, func(way string) bool { return strings.EqualFold(way, word) }) {
			continue
		}
		text, err := dnslab.Files.ReadFile(b.File)
		if err != nil {
			return nil, err
		}
		file := cmp.Or(dnslab.Edited[b.File].Path, b.File)
		s, err := study.Parse(file, text, filepath.Dir(file))
		if err != nil {
			return nil, err
		}
		return Read(ctx, s)
	}
	s, err := study.Open(word)
	if _, statErr := os.Stat(word); err != nil && errors.Is(statErr, fs.ErrNotExist) {
		return nil, fmt.Errorf("%q is neither a file nor one of the lessons 1 to %d: %s", word, len(names), document.Suggest(word, names))
	} else if err != nil {
		return nil, err
	}
	return Read(ctx, s)
}

// Read makes a lesson of a study file. Its mistakes are returned as study.Problems.
func Read(ctx context.Context, s *study.Study) (*Lesson, error) {
	n := s.Lesson()
	if n == nil {
		return nil, fmt.Errorf(`%s is a study with no lesson: add the key "lesson", with its steps, or run it with "dnslab bench"`, s.Name)
	}
	l := &Lesson{File: s.Name}
	c := checker{Decoder: document.Decoder{Findings: document.Findings{File: s.Name}}, lesson: l}
	var err error
	if l.Plan, err = s.PlanContext(ctx, study.Options{}); err != nil && !errors.As(err, &c.Problems) {
		return nil, err
	}
	// What a step refers to can only be looked up in a sound study.
	if c.Decode(n, document.Schema(&l.Script, nil), "the lesson", &l.Script) && err == nil {
		c.script(n)
	}
	if err := c.Problems.Err(); err != nil {
		return nil, err
	}
	return l, nil
}

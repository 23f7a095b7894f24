package study

import (
	"encoding/json"
	"strings"

	"dnslab/internal/analysis/derive/kinds"
	"dnslab/internal/plan"
	"dnslab/internal/x/document"
)

func (p *planner) addAnalysis(n *node) {
	if !p.spend(n, len(p.present)/10) {
		p.incomplete = true
		return
	}
	var file fileAnalysis
	p.Decode(n, property(fileSchema(), "analyses").Items, "an analysis", &file)
	a := plan.Analysis{ID: string(file.ID), Kind: file.Kind, Title: file.Title, Caption: file.Caption, Of: ids(p.expand(n.Get("of").Elements(), false))}
	if file.Of != nil && len(n.Get("of").Elements()) == 0 {
		p.Add(n.Near("of"), "an analysis needs at least one scenario")
	}
	if kind := kinds.All[a.Kind]; kind != nil {
		given := json.RawMessage("{}")
		with := &node{Kind: document.Mapping, Line: n.Line, Column: n.Column}
		if n.Has("with") {
			with = n.Get("with")
		}
		if with.Kind == document.Mapping && p.Decode(with, analysisSchema(kind), "the settings of "+a.Kind, &given) {
			a.With = p.complete(a.Kind, kind.Settings(), given, with)
		}
	}
	if a.ID == "" {
		p.incomplete = true
		return
	}
	if first := p.ids[strings.ToLower(a.ID)]; first != nil {
		p.Add(n.Near("id"), "the id %q is already used on line %d: give each its own", a.ID, first.Line)
		return
	}
	p.ids[strings.ToLower(a.ID)] = n.Near("id")
	p.plan.Analyses, p.present = append(p.plan.Analyses, a), append(p.present, subject{id: a.ID, kind: a.Kind})
}

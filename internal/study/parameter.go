package study

import (
	"fmt"
	"maps"
	"regexp"
	"slices"
	"strings"

	"dnslab/internal/x/document"
)

var (
	reference = regexp.MustCompile(`\$\{[^}]*\}`)
	// marker also finds the escape $$, and a reference that was never closed.
	marker    = regexp.MustCompile(`\$\$|\$\{[^}\n]*\}?`)
	unsafeRun = regexp.MustCompile(`[^A-Za-z0-9_.-]+`)
)

// scope holds what ${name} can stand for.
type scope map[string]*node

// parameters returns the declared values, under the profile and the user's overrides.
func (p *planner) parameters() scope {
	root := p.study.root
	declared, profiles := p.section(root.Get("parameters"), "parameters"), p.section(root.Get("profiles"), "profiles")
	values := scope{}
	for i, key := range declared.Keys {
		values[key.Text] = p.plain(declared.Items[i])
	}
	for i, profile := range profiles.Keys {
		if !document.SafeID.MatchString(profile.Text) {
			p.Add(profile, "%q cannot name a profile: use letters, digits, dots, dashes and underscores", profile.Text)
		}
		if meant := document.Nearest(profile.Text, usualProfiles); meant != "" && profiles.Get(meant) == nil {
			p.Add(profile, `did you mean the profile %q? If %s is one of your own, add "%[1]s: {}" beside it`, meant, profile.Text)
		}
		overrides := p.section(profiles.Items[i], "the profile "+profile.Text)
		for j, key := range overrides.Keys {
			if values[key.Text] == nil {
				p.Add(key, "%q is not under parameters, so a profile cannot set it: %s", key.Text, document.Suggest(key.Text, declared.Names()))
			} else if profile.Text == p.options.Profile {
				values[key.Text] = p.plain(overrides.Items[j])
			}
		}
	}
	if rate := p.options.OwnMaxRate; rate > 0 && values[OwnMaxRate] != nil {
		values[OwnMaxRate] = &node{Text: rate.String(), Origin: fmt.Sprintf("own.max_rate=%s: ", rate)}
	}
	for name, text := range p.options.Set {
		value := &node{Text: text, Quoted: text == "", Origin: fmt.Sprintf("%s=%s: ", name, text)}
		if values[name] == nil {
			p.Add(value, "there is no such parameter: %s", document.Suggest(name, declared.Names()))
			continue
		}
		if values[name].Kind != document.Scalar {
			f := &document.Findings{}
			if parsed := document.Parse([]byte("value: "+text), "", f).Get("value"); len(f.Problems) == 0 {
				value = relocate(parsed, value.Origin)
			}
		}
		values[name] = value
	}
	// In the file's order, and last, so that one that follows another gets the value that the user set.
	earlier := scope{}
	for _, name := range declared.Names() {
		if n := values[name]; follows(n) && n.Origin == "" {
			values[name] = p.fill(n, earlier)
		}
		earlier[name] = values[name]
	}
	return values
}

// follows reports whether a parameter's value is that of another.
func follows(n *node) bool { return n.Text != "" && reference.FindString(n.Text) == n.Text }

// plain fills in a parameter's value, unless it follows another.
func (p *planner) plain(n *node) *node {
	if follows(n) {
		return n
	}
	return p.fill(n, nil)
}

// relocate marks a value as coming from outside the file.
func relocate(n *node, origin string) *node {
	n.Line, n.Column, n.Origin = 0, 0, origin
	for _, inner := range slices.Concat(n.Keys, n.Items) {
		relocate(inner, origin)
	}
	return n
}

// section returns a mapping whose keys the user chooses, or an empty one.
func (p *planner) section(n *node, name string) *node {
	if n != nil && n.Kind == document.Mapping {
		return n
	}
	if n != nil && !n.Blank() && !n.Null() && n.Kind != document.Broken {
		p.Add(n, `%s should hold keys, as in "name: value"`, name)
	}
	return &node{Kind: document.Mapping}
}

// fill replaces each ${name}. One that is a whole value takes the parameter's type and position, so
// that a wrong value is reported where it was written.
func (p *planner) fill(n *node, values scope) *node {
	if n == nil {
		return nil
	}
	filled := n.Hollow()
	filled.Keys = n.Keys
	p.spend(n, filled.Weight())
	for _, item := range n.Items {
		filled.Items = append(filled.Items, p.fill(item, values))
	}
	if !strings.Contains(n.Text, "$") {
		return filled
	}
	var whole *node
	filled.Text = marker.ReplaceAllStringFunc(n.Text, func(found string) string {
		if found == "$$" {
			return "$"
		}
		name, closed := strings.CutSuffix(found[2:], "}")
		value := values[strings.TrimSpace(name)]
		switch {
		case !closed:
			p.Add(n, "a ${ is never closed: add }, or write $${ for the text itself")
		case values == nil:
			p.Add(n, "a parameter cannot use %s: give it a plain value, or an earlier parameter alone", found)
		case value == nil:
			p.Add(n, "unknown parameter %s: %s", found, document.Suggest(name, slices.Sorted(maps.Keys(values))))
		case value.Kind == document.Broken || !p.spend(n, value.Weight()):
		case found == n.Text:
			whole = value
			return ""
		case value.Kind != document.Scalar:
			p.Add(n, "%s is a list or a mapping, and cannot stand inside text", found)
		default:
			return value.Text
		}
		filled.Kind = document.Broken
		return ""
	})
	if whole != nil {
		return whole
	}
	return filled
}

// maxFilled bounds the work of filling in a whole study, in values or their worth of text.
const maxFilled = 2_000_000

func (p *planner) spend(at *node, values int) bool {
	if p.filled <= maxFilled && p.filled+values > maxFilled {
		p.Add(at, "with its parameters and matrices filled in, the study is past the limit of %d values", maxFilled)
	}
	p.filled += values
	return p.filled <= maxFilled
}

// uses reports whether ${name} appears in a value.
func uses(n *node, name string) bool {
	if n == nil {
		return false
	}
	for _, found := range marker.FindAllString(n.Text, -1) {
		if strings.Trim(found, "${ }") == name {
			return true
		}
	}
	return slices.ContainsFunc(n.Items, func(item *node) bool { return uses(item, name) })
}

// cell is one combination of a matrix's values.
type cell struct {
	values scope
	// labels holds each key's value as text: for a list or a mapping, its position.
	keys, labels []string
}

// cells returns the product of a matrix, with the last key varying fastest. It is empty where a
// parameter gives a key no values, which is how a profile leaves an entry out.
func (p *planner) cells(written *node, parameters scope, users ...*node) []cell {
	matrix := p.section(p.fill(written, parameters), "matrix")
	cells := []cell{{values: parameters}}
	for i, key := range matrix.Keys {
		// Its cells would be one measurement under different names.
		if !slices.ContainsFunc(users, func(n *node) bool { return uses(n, key.Text) }) {
			p.Add(key, "the matrix key %q changes nothing: use it as ${%s}", key.Text, key.Text)
		}
		choices := matrix.Items[i].Elements()
		if parameters[key.Text] != nil {
			p.Add(key, "the matrix key %q is also a parameter: rename one of them", key.Text)
		}
		if own := written.Get(key.Text); len(choices) == 0 && own != nil && !reference.MatchString(own.Text) {
			p.Add(key, "the matrix key %q has no values: list them, as in [udp, tcp]", key.Text)
			choices = []*node{{Kind: document.Broken}}
		}
		if len(cells)*len(choices) > maxScenarios {
			p.Add(key, "the matrix has more than the limit of %d combinations", maxScenarios)
			p.incomplete = true
			return nil
		}
		var product []cell
		for _, c := range cells {
			for j, choice := range choices {
				label := choice.Text
				if choice.Kind != document.Scalar {
					label = fmt.Sprint(j + 1)
				}
				next := cell{maps.Clone(c.values), append(slices.Clip(c.keys), key.Text), append(slices.Clip(c.labels), label)}
				next.values[key.Text] = choice
				product = append(product, next)
			}
		}
		cells = product
	}
	return cells
}

// eachCell fills in a list's entries, each once for every cell of its matrix.
func (p *planner) eachCell(entries *node, parameters scope) (filled []*node) {
	for _, entry := range entries.Elements() {
		if entry.Kind != document.Mapping {
			filled = append(filled, p.fill(entry, parameters).Elements()...)
			continue
		}
		for _, c := range p.cells(entry.Get("matrix"), parameters, entry.Without("id", "title", "matrix")) {
			if p.filled <= maxFilled {
				filled = append(filled, p.fillCell(entry, c))
			}
		}
	}
	return filled
}

// fillCell fills in an entry that has a matrix, with an id and a title of the cell's own.
func (p *planner) fillCell(entry *node, c cell) *node {
	own := p.fill(entry.Without("id", "title", "matrix"), c.values)
	if i := entry.Index("id"); i >= 0 {
		own.Put(entry.Keys[i], p.name(entry.Items[i], c, "-", slug))
	}
	if i := entry.Index("title"); i >= 0 {
		own.Put(entry.Keys[i], p.name(entry.Items[i], c, ", ", strings.TrimSpace))
	}
	return own
}

// name fills in an id or a title, and appends the values that it does not use, so that every
// cell's is different.
func (p *planner) name(n *node, c cell, separator string, clean func(string) string) *node {
	if n.Kind != document.Scalar || n.Blank() || n.Null() {
		return n
	}
	values, suffix := maps.Clone(c.values), ""
	for i, key := range c.keys {
		if values[key].Kind != document.Broken {
			values[key] = &node{Text: clean(c.labels[i]), Quoted: true, Line: n.Line, Column: n.Column}
		}
		if !uses(n, key) {
			suffix += separator + clean(c.labels[i])
		}
	}
	named := *p.fill(n, values)
	named.Text += suffix
	return &named
}

// slug makes a value such as an image's name fit for an id.
func slug(text string) string { return strings.Trim(unsafeRun.ReplaceAllString(text, "-"), "-") }

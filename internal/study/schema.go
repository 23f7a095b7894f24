package study

import (
	"cmp"
	"encoding/json"
	"maps"
	"reflect"
	"slices"
	"strings"
	"sync"

	"github.com/invopop/jsonschema"
	"github.com/miekg/dns"

	"dnslab/internal/analysis/derive"
	"dnslab/internal/analysis/derive/kinds"
	"dnslab/internal/catalog"
	"dnslab/internal/load"
	"dnslab/internal/metric"
	"dnslab/internal/plan"
	"dnslab/internal/x/document"
)

// formatQuantity is a number whose unit depends on a metric.
const formatQuantity = "quantity"

// fileSchema describes a study once its parameters are filled in.
var fileSchema = sync.OnceValue(buildSchema)

func buildSchema() *jsonschema.Schema {
	root := reflectSchema(&fileStudy{})
	for _, scenario := range []*jsonschema.Schema{property(root, "defaults"), property(root, "scenarios").Items} {
		for path, text := range descriptions {
			property(scenario, path).Description = text
		}
		further := property(scenario, "loads").AdditionalProperties
		narrowLoad(property(scenario, "load"), property(scenario, "expect"))
		narrowLoad(further, property(further, "expect"))
		property(further, "start").Description = "Counted from the main load's start, warm-up included."
		property(further, "duration").Description = "Default: until the main load ends."
		closeKeys(property(scenario, "servers"), slices.Sorted(maps.Keys(catalog.Servers)), func(name string) *jsonschema.Schema {
			return reflectSchema(catalog.Servers[name].Defaults())
		})
		property(scenario, "servers").Properties.Set(targetKey, &jsonschema.Schema{Type: "object", Description: "Settings of the server that load.target names."})
		closeKeys(property(scenario, "actors"), slices.Sorted(maps.Keys(catalog.Actors)), func(name string) *jsonschema.Schema {
			return reflectSchema(catalog.Actors[name].Settings())
		})
		pause := reflectSchema(new(plan.Pause))
		pause.Description = "Short for a fault that freezes the server under test."
		property(scenario, "actors").Properties.Set(plan.PauseKey, pause)
		property(property(scenario, "faults").Items, "server").Enum = enum(slices.Sorted(maps.Keys(catalog.Servers)))
		closeKeys(property(scenario, "host"), hostSettings, func(string) *jsonschema.Schema {
			return &jsonschema.Schema{Type: "integer", Minimum: "0", Maximum: "1000000", Description: "Microseconds."}
		})
	}
	property(property(root, "analyses").Items, "kind").Enum = enum(slices.Sorted(maps.Keys(kinds.All)))
	return root
}

// narrowLoad adds what the types of a load and of its expectations cannot say.
func narrowLoad(l, expect *jsonschema.Schema) {
	property(l, "engine").Enum = enum(append(slices.Sorted(maps.Keys(catalog.Engines)), plan.NoEngine))
	property(l, "target").Enum = enum(append(slices.Sorted(maps.Keys(catalog.Servers)), plan.Own))
	property(l, "arrivals").Enum = []any{"constant", "poisson"}
	property(l, "method").Enum = []any{"POST", "GET"}
	for _, key := range l.Properties.FromOldest() {
		if key.Type == "integer" {
			key.Minimum = "0"
		}
	}
	closeKeys(property(l, "replay.mix"), load.Transports, func(load.Transport) *jsonschema.Schema {
		return &jsonschema.Schema{Type: "number", Minimum: "0"}
	})
	property(l, "replay.synthetic").Required = []string{"rate"}
	var rcodes []string
	for _, code := range slices.Sorted(maps.Keys(dns.RcodeToString)) {
		rcodes = append(rcodes, dns.RcodeToString[code])
	}
	property(expect, "rcodes").Items.Enum = enum(rcodes)
}

// analysisSchema lets a setting with the tag format=metric name only a metric.
func analysisSchema(kind derive.Kind) *jsonschema.Schema {
	s := reflectSchema(kind.Settings())
	for _, key := range document.KeysOf(s) {
		if value := cmp.Or(property(s, key).Items, property(s, key)); value.Format == "metric" {
			value.Format, value.Enum = "", reflectSchema(new(metricName)).Enum
		}
	}
	return s
}

func reflectSchema(value any) *jsonschema.Schema {
	return document.Schema(value, func(t reflect.Type) *jsonschema.Schema {
		switch t {
		case reflect.TypeFor[load.Transport]():
			return &jsonschema.Schema{Type: "string", Enum: enum(load.Transports)}
		case reflect.TypeFor[metricName]():
			return &jsonschema.Schema{Type: "string", Enum: enum(metric.Names(metric.All))}
		case reflect.TypeFor[identifier]():
			return &jsonschema.Schema{Type: "string", Format: document.FormatID}
		case reflect.TypeFor[quantity]():
			return &jsonschema.Schema{Type: "string", Format: formatQuantity}
		}
		return nil
	})
}

func property(s *jsonschema.Schema, path string) *jsonschema.Schema {
	for key := range strings.SplitSeq(path, ".") {
		s = s.Properties.Value(key)
	}
	return s
}

func enum[T ~string](words []T) []any {
	values := make([]any, len(words))
	for i, word := range words {
		values[i] = string(word)
	}
	return values
}

// closeKeys turns the schema of a map into one that has only the given keys.
func closeKeys[T ~string](s *jsonschema.Schema, keys []T, value func(T) *jsonschema.Schema) {
	s.Properties, s.AdditionalProperties = jsonschema.NewProperties(), jsonschema.FalseSchema
	for _, key := range keys {
		s.Properties.Set(string(key), value(key))
	}
}

// Schema returns the JSON Schema of study files, for editors.
func Schema() ([]byte, error) {
	root := buildSchema()
	// A scenario has every key of the defaults, which need be written only once.
	scenario := property(root, "scenarios").Items
	for key := range property(root, "defaults").Properties.KeysFromOldest() {
		scenario.Properties.Set(key, &jsonschema.Schema{Ref: "#/properties/defaults/properties/" + key})
	}
	for _, key := range root.Properties.FromOldest() {
		walk(key, loosen)
	}
	repeats := property(root, "defaults.repeats")
	repeats.AnyOf = append(repeats.AnyOf, &jsonschema.Schema{Const: openRepeats})
	analysis := property(root, "analyses").Items
	for _, name := range slices.Sorted(maps.Keys(kinds.All)) {
		rule := &jsonschema.Schema{If: &jsonschema.Schema{Properties: jsonschema.NewProperties()}, Then: &jsonschema.Schema{Properties: jsonschema.NewProperties()}}
		rule.If.Properties.Set("kind", &jsonschema.Schema{Const: name})
		rule.Then.Properties.Set("with", analysisSchema(kinds.All[name]))
		walk(property(rule.Then, "with"), loosen)
		analysis.AllOf = append(analysis.AllOf, rule)
	}
	root.Version, root.Title = jsonschema.Version, "dnslab study"
	root.Definitions = jsonschema.Definitions{
		"parameter": {Type: "string", Pattern: reference.String()},
	}
	text, err := json.MarshalIndent(root, "", "  ")
	return append(text, '\n'), err
}

// walk visits each schema that has a type, the inner ones first.
func walk(s *jsonschema.Schema, visit func(*jsonschema.Schema)) {
	if s == nil || s.Type == "" {
		return
	}
	walk(s.Items, visit)
	walk(s.AdditionalProperties, visit)
	for _, key := range document.KeysOf(s) {
		walk(s.Properties.Value(key), visit)
	}
	visit(s)
}

// loosen makes a schema fit the file as it is written, where any value may be a ${parameter}.
func loosen(s *jsonschema.Schema) {
	parameter := &jsonschema.Schema{Ref: "#/$defs/parameter"}
	text := func(pattern string) *jsonschema.Schema { return &jsonschema.Schema{Type: "string", Pattern: pattern} }
	number := &jsonschema.Schema{Type: "number", Minimum: "0"}
	var forms []*jsonschema.Schema
	switch {
	case s.Format == document.FormatDuration:
		forms = append(forms, text(`^([0-9.]+(ns|us|µs|ms|s|m|h))+$`), &jsonschema.Schema{Enum: []any{0}})
	case s.Format == document.FormatRate:
		forms = append(forms, number, text(`^[0-9_.]+ ?[kKM]?$`))
	case s.Format == document.FormatShare:
		forms = append(forms, &jsonschema.Schema{Type: "number", Minimum: "0", ExclusiveMaximum: "1"}, text(`^[0-9.]+ ?%$`))
	case s.Format == formatQuantity:
		forms = append(forms, &jsonschema.Schema{Type: "number"}, text(`^-?[0-9.]`))
	case s.Format == document.FormatID:
		forms = append(forms, text(document.SafeID.String()))
	case len(s.Enum) > 0:
		if slices.Contains(s.Enum, any("null")) {
			s.Enum = append(s.Enum, nil)
		}
		forms = append(forms, &jsonschema.Schema{Enum: s.Enum})
	case s.Type == "string":
		s.Format, s.Enum = "", nil
		return
	case s.Type == "object" || s.Type == "array":
		// The keys stay where they are, so that an editor points at the one that is wrong.
		forms = append(forms, &jsonschema.Schema{Type: s.Type}, &jsonschema.Schema{Type: "null"})
	default:
		forms = append(forms, &jsonschema.Schema{Type: s.Type, Minimum: s.Minimum, Maximum: s.Maximum})
	}
	s.Type, s.Format, s.Enum, s.Minimum, s.Maximum = "", "", nil, "", ""
	s.AnyOf = append(forms, parameter)
}

package study

import (
	"bytes"
	"flag"
	"os"
	"path/filepath"
	"regexp"
	"testing"

	"github.com/goccy/go-yaml"
	"github.com/santhosh-tekuri/jsonschema/v6"

	"dnslab/internal/analysis/derive/kinds"
	"dnslab/internal/metric"
	"dnslab/internal/x/document"
)

var update = flag.Bool("update", false, "rewrite studies/study.schema.json")

const schemaFile = "../../studies/study.schema.json"

func read(t *testing.T, file string) string {
	t.Helper()
	text, err := os.ReadFile(file)
	if err != nil {
		t.Fatal(err)
	}
	return string(text)
}

func TestSchemaIsCurrent(t *testing.T) {
	text, err := Schema()
	if err == nil && *update {
		err = os.WriteFile(schemaFile, text, 0o644)
	}
	if err != nil {
		t.Fatal(err)
	}
	if read(t, schemaFile) != string(text) {
		t.Error("the schema is out of date: run go test ./internal/study -update")
	}
}

func TestSchemaAcceptsShippedFilesAndRejectsSlips(t *testing.T) {
	text, err := Schema()
	if err != nil {
		t.Fatal(err)
	}
	document, err := jsonschema.UnmarshalJSON(bytes.NewReader(text))
	compiler := jsonschema.NewCompiler()
	if err != nil || compiler.AddResource("study.json", document) != nil {
		t.Fatal("the schema is not JSON: ", err)
	}
	schema := compiler.MustCompile("study.json")
	check := func(study string) error {
		text, err := yaml.YAMLToJSON([]byte(study))
		if err != nil {
			t.Fatal(err)
		}
		value, err := jsonschema.UnmarshalJSON(bytes.NewReader(text))
		if err != nil {
			t.Fatal(err)
		}
		return schema.Validate(value)
	}
	for _, file := range shippedFiles(t) {
		if err := check(read(t, file)); err != nil {
			t.Errorf("%s: %v", file, err)
		}
	}
	for _, text := range []string{shapes, phased, ladder} {
		if err := check(text); err != nil {
			t.Error(err)
		}
	}
	for _, slip := range []string{
		"titel: x", "    repeat: 1", "  - {id: b, load: {duraton: 1s}}", "  - {id: b, load: {duration: 3}}", "  - {id: b c}", "  - {title: b}",
		"    servers: {bind: {tcp_client: 1}}", "    servers: {bind: {tcp_clients: 0}}", "    servers: {bind: {query_log: loud}}", "    host: {kernel.panic: 1}",
	} {
		if check(minimal+slip) == nil {
			t.Errorf("the schema accepts %q", slip)
		}
	}
}

// The manual's examples continue one another, and together are one study.
func TestManual(t *testing.T) {
	manual, text := read(t, "../../docs/writing-a-study.md"), ""
	for _, block := range regexp.MustCompile("(?s)```yaml\n(.*?)```").FindAllStringSubmatch(manual, -1) {
		text += block[1]
		if problems := problemsOf(text); problems != nil {
			t.Fatalf("%v\nin:\n%s", problems, text)
		}
	}
	mentions := func(text string, names []string) {
		t.Helper()
		for _, name := range names {
			if !regexp.MustCompile("[`.]" + name + "[`.:]").MatchString(text) {
				t.Errorf("the manual does not mention %s", name)
			}
		}
	}
	for _, path := range []string{"defaults", "defaults.load", "defaults.load.replay", "defaults.load.replay.synthetic", "defaults.expect", "scale"} {
		mentions(manual, document.KeysOf(property(fileSchema(), path)))
	}
	for _, list := range []string{"analyses", "figures", "claims"} {
		mentions(manual, document.KeysOf(property(fileSchema(), list).Items))
	}

	// Metrics, and the settings of servers, actors and analyses, may be on any page.
	pages, _ := filepath.Glob("../../docs/*.md")
	var all string
	for _, page := range pages {
		all += read(t, page)
	}
	for _, m := range metric.From("") {
		mentions(all, []string{m.Name})
	}
	for _, group := range []string{"defaults.servers", "defaults.actors"} {
		for name, settings := range property(fileSchema(), group).Properties.FromOldest() {
			mentions(all, append(document.KeysOf(settings), name))
		}
	}
	for name, kind := range kinds.All {
		mentions(all, append(document.KeysOf(reflectSchema(kind.Settings())), name))
	}
}

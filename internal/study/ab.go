package study

import (
	"encoding/json"
	"fmt"
	"regexp"
	"strings"

	"dnslab"
	"dnslab/internal/unit"
)

// Side is one side of a change, as the keys of servers.custom.
type Side struct {
	Config  string `json:"config"`
	Program string `json:"program,omitempty"`
	Image   string `json:"image,omitempty"`
}

// OfChange returns the text of examples/change.yaml with other parameters. A tolerance above zero makes it a gate.
func OfChange(title string, a, b Side, queries string, failIfSlower unit.Share) ([]byte, error) {
	text, err := dnslab.Files.ReadFile("examples/change.yaml")
	for key, value := range map[string]any{"title": title, "a": a, "b": b, "queries": queries} {
		// JSON is YAML too, and these types always make it.
		written, _ := json.Marshal(value)
		first := regexp.MustCompile(`(?m)^ *` + key + `: (.*)`).FindSubmatchIndex(text)
		if first == nil {
			return nil, fmt.Errorf("examples/change.yaml has no key %s: undo your edit of it", key)
		}
		text = fmt.Appendf(nil, "%s%s%s", text[:first[2]], strings.ReplaceAll(string(written), "$", "$$"), text[first[3]:])
	}
	if failIfSlower > 0 {
		text = fmt.Appendf(text, "  fail_if_slower: %s\n", failIfSlower)
	}
	return text, err
}

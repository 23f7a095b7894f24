package environment

import (
	"cmp"
	"fmt"
	"os"
	"slices"

	"dnslab/internal/x/document"
)

// Resembles reports whether a file is meant as an environment, and not as a study, even if it has mistakes.
func Resembles(path string) bool {
	// A pipe could not be read again.
	if info, err := os.Stat(path); err != nil || !info.Mode().IsRegular() {
		return false
	}
	raw, err := document.ReadFile(path)
	root := document.Parse(raw, "", &document.Findings{})
	if err != nil || root.Get("study") != nil || root.Get("scenarios") != nil {
		return false
	}
	keys := document.KeysOf(document.Schema(&Environment{}, nil))
	return slices.ContainsFunc(root.Names(), func(key string) bool { return document.Nearest(key, keys) != "" })
}

// Describe says in one line where each part runs.
func (e Environment) Describe() string {
	servers := cmp.Or(e.Servers.Docker, "the usual engine")
	text := fmt.Sprintf("servers on %s, load by the runner %s on %s", servers, e.Load.Runner, cmp.Or(e.Load.Context, e.Load.Docker, "the same"))
	if e.Apart() {
		text += fmt.Sprintf(", DNS at %s for %v", e.Servers.Address, e.Load.From)
	}
	if e.Own != nil {
		text += fmt.Sprintf(", your own server at %s", e.Own.Address)
		if !slices.Contains(e.Allowed(), e.Own.Address) {
			text += " (not confirmed)"
		}
	}
	return text
}

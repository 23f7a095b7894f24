//go:build slow

package study

import (
	"strings"
	"testing"
)

// The shipped studies use nearly every key. Each is misspelt in turn, wherever it first stands.
func TestNoMisspeltKeyIsIgnored(t *testing.T) {
	t.Parallel()
	tried := map[string]bool{}
	for _, s := range shipped(t) {
		noticed := func() bool {
			for _, profile := range s.Profiles() {
				if _, err := s.Plan(Options{Profile: profile}); err != nil {
					return true
				}
			}
			return false
		}
		var walk func(path string, n *node)
		walk = func(path string, n *node) {
			for i, item := range n.Items {
				inner := path
				if n.Keys != nil {
					key := n.Keys[i]
					// One key stands for the others of its mapping.
					if inner += "." + key.Text; !tried[path] {
						tried[path], key.Text = true, key.Text+"x"
						if !noticed() {
							t.Errorf("%s:%d: %s is ignored", s.Name, key.Line, key.Text)
						}
						key.Text = strings.TrimSuffix(key.Text, "x")
					}
				}
				walk(inner, item)
			}
		}
		walk("", s.root)
	}
}

package study

import (
	"io/fs"
	"os"
	"path"
	"testing"

	"github.com/goccy/go-yaml/lexer"
	"github.com/goccy/go-yaml/token"
)

// People learn the format from these files, so each scenario must be whole where it stands.
// TestMergingAndBareWords shows that a user's file may have anchors.
func TestShippedFilesHaveNoAnchors(t *testing.T) {
	checkout := os.DirFS("../..")
	for _, pattern := range []string{"studies/*.yaml", "lessons/*.yaml", "examples/*.yaml", "examples/*/*.yaml"} {
		names, _ := fs.Glob(checkout, pattern)
		if len(names) == 0 {
			t.Errorf("%s has no YAML file", path.Dir(pattern))
		}
		for _, name := range names {
			text, err := fs.ReadFile(checkout, name)
			if err != nil {
				t.Fatal(err)
			}
			for _, word := range lexer.Tokenize(string(text)) {
				if word.Type == token.AnchorType || word.Type == token.AliasType || word.Type == token.MergeKeyType {
					t.Errorf("%s:%d has %s: write the value out", name, word.Position.Line, word.Value)
				}
			}
		}
	}
}

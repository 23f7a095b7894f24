// Package document reads the YAML files that users write. It is strict, has limits, and reports
// every problem at once, each with its line and column.
package document

import (
	"path/filepath"
	"slices"
	"strconv"
	"strings"
)

// Document is a file that has been decoded, to which the caller can add problems of its own.
// A key is named by its path, as in "load.runner", with a list's items counted from 0, as in "steps.2.run".
type Document struct {
	decoder Decoder
	root    *Node
}

// Decode lays a file's text over the struct that value points to, by its json tags, and leaves out
// what is wrong. Err tells what that was.
//
// A field is plain, of package unit or netip, or a TextUnmarshaler. A unit.File becomes absolute,
// from the file's folder or ~. The jsonschema tags required, minimum, maximum, enum and format=id hold.
func Decode(path string, raw []byte, value any) *Document {
	schema := Schema(value, nil)
	d := &Document{decoder: Decoder{Findings: Findings{File: path}, Dir: filepath.Dir(path)}}
	d.decoder.Belongs = func(key string) string {
		if slices.Contains(KeysOf(schema), key) {
			return "at the top, with no indentation"
		}
		if path := findKey(key, schema); path != "" {
			return "under " + path
		}
		return ""
	}
	if d.root = Parse(raw, strings.Join(KeysOf(schema), ", "), &d.decoder.Findings); d.root != nil {
		d.decoder.Decode(d.root, schema, "the file", value)
	}
	return d
}

// Has reports whether the file gives the key a value, right or wrong.
func (d *Document) Has(key string) bool {
	n, found := d.find(key)
	return found && !n.Null()
}

// Report adds a problem at a key, or for one that is missing, where it should be. It adds none for
// a key that has been refused or may have been misspelt, so that one mistake gives one problem.
func (d *Document) Report(key, format string, args ...any) {
	n, found := d.find(key)
	if n == nil {
		return
	}
	suspects := []*Node{n}
	if !found {
		suspects = append(suspects, n.Keys...)
	} else if n.Kind == List {
		suspects = append(suspects, n.Items...)
	}
	if !slices.ContainsFunc(suspects, func(n *Node) bool { return slices.Contains(d.decoder.rejected, n) }) {
		d.decoder.Add(n, format, args...)
	}
}

// Err returns the file's Problems, or nil.
func (d *Document) Err() error { return d.decoder.Problems.Err() }

// find follows a path as far as it goes, and reports whether that is to its end.
func (d *Document) find(path string) (*Node, bool) {
	n := d.root
	if n == nil || path == "" {
		return n, n != nil
	}
	for key := range strings.SplitSeq(path, ".") {
		next := n.Get(key)
		if i, err := strconv.Atoi(key); next == nil && err == nil && i >= 0 && i < len(n.Elements()) {
			next = n.Elements()[i]
		}
		if next == nil {
			return n, false
		}
		n = next
	}
	return n, true
}

package document

import (
	"slices"
	"strings"
)

// Kind tells the shapes of a Node apart.
type Kind int

// The kinds.
const (
	Scalar Kind = iota
	Mapping
	List
	// Broken stands for a value whose problem has been reported, so that it causes no others.
	Broken
)

// Node is a YAML value with its position. A scalar stays text until the schema gives it a type, so
// that off is a word and version 9.20 is not 9.2. Nodes are shared, and never changed once made.
type Node struct {
	Kind Kind
	Text string
	// Quoted is set for a scalar that cannot be YAML's null.
	Quoted bool
	// Keys are a mapping's; Items are its values, or a list's.
	Keys, Items  []*Node
	Line, Column int
	// Origin starts a message about a value that is not from the file.
	Origin string
}

// Weight counts a value's parts, with long text as many.
func (n *Node) Weight() int {
	total := 1 + len(n.Text)/bytesPerValue
	for _, item := range n.Items {
		total += item.Weight()
	}
	return total
}

// Blank reports a key with nothing after it.
func (n *Node) Blank() bool { return n.Kind == Scalar && !n.Quoted && n.Text == "" }

// Null reports YAML's ~ or null.
func (n *Node) Null() bool {
	return n.Kind == Scalar && !n.Quoted && (n.Text == "~" || strings.EqualFold(n.Text, "null"))
}

// Index returns the position of a key, or -1.
func (n *Node) Index(key string) int {
	return slices.IndexFunc(n.Keys, func(k *Node) bool { return k.Text == key })
}

// Get follows keys, and returns nil where one is missing.
func (n *Node) Get(path ...string) *Node {
	for _, key := range path {
		if n == nil || n.Index(key) < 0 {
			return nil
		}
		n = n.Items[n.Index(key)]
	}
	return n
}

// Has reports whether the keys lead to a value.
func (n *Node) Has(path ...string) bool {
	found := n.Get(path...)
	return found != nil && !found.Null()
}

// Near follows keys as far as they go, to find the best position for a message.
func (n *Node) Near(path ...string) *Node {
	for _, key := range path {
		if n.Get(key) == nil {
			break
		}
		n = n.Get(key)
	}
	return n
}

// Named returns the value of the first key that a message names, or else n.
func (n *Node) Named(message string) *Node {
	for _, word := range strings.FieldsFunc(message, func(r rune) bool { return strings.ContainsRune(` :,;."()`, r) }) {
		if value := n.Get(word); value != nil {
			return value
		}
	}
	return n
}

// Elements returns a list's items. A lone value counts as a list of one.
func (n *Node) Elements() []*Node {
	switch {
	case n == nil || n.Null() || n.Blank():
		return nil
	case n.Kind == List:
		return n.Items
	}
	return []*Node{n}
}

// Names returns a mapping's keys.
func (n *Node) Names() []string {
	if n == nil {
		return nil
	}
	names := make([]string, len(n.Keys))
	for i, key := range n.Keys {
		names[i] = key.Text
	}
	return names
}

// Hollow returns a copy with no keys or items.
func (n *Node) Hollow() *Node {
	empty := *n
	empty.Keys, empty.Items = nil, nil
	return &empty
}

// Put adds a key to a mapping that is still being made.
func (n *Node) Put(key, value *Node) {
	n.Keys, n.Items = append(n.Keys, key), append(n.Items, value)
}

// With returns a copy of a mapping in which the key has the value.
func (n *Node) With(key, value *Node) *Node {
	changed := n.Without(key.Text)
	changed.Put(key, value)
	return changed
}

// Without returns a copy of a mapping that lacks the keys.
func (n *Node) Without(keys ...string) *Node {
	if n == nil || n.Kind != Mapping {
		return n
	}
	rest := n.Hollow()
	for i, key := range n.Keys {
		if !slices.Contains(keys, key.Text) {
			rest.Put(key, n.Items[i])
		}
	}
	return rest
}

// Merge lays one value over another. Mappings merge key by key, and anything else replaces.
func Merge(under, over *Node) *Node {
	if over == nil {
		return under
	}
	if under == nil || under.Kind != Mapping || over.Kind != Mapping {
		return over
	}
	merged := over.Hollow()
	for i, key := range over.Keys {
		merged.Put(key, Merge(under.Get(key.Text), over.Items[i]))
	}
	for i, key := range under.Keys {
		if over.Index(key.Text) < 0 {
			merged.Put(key, under.Items[i])
		}
	}
	return merged
}

package document

import (
	"errors"
	"io"
	"os"
	"regexp"
	"slices"
	"strings"

	"github.com/goccy/go-yaml"
	"github.com/goccy/go-yaml/ast"
	"github.com/goccy/go-yaml/lexer"
	"github.com/goccy/go-yaml/parser"
	"github.com/goccy/go-yaml/token"
	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"
)

// The limits on a file, each far above real use.
const (
	// MaxBytes is the largest file.
	MaxBytes = 1 << 20
	maxDepth = 32
	maxKeys  = 1000
	// maxValues counts an alias as all that it stands for, and long text as many values.
	maxValues     = 50_000
	bytesPerValue = 32
)

// ReadFile reads no more of a file than Parse needs to refuse it for its size.
func ReadFile(path string) ([]byte, error) {
	file, err := os.Open(path)
	if err != nil {
		return nil, err
	}
	defer file.Close()
	return io.ReadAll(io.LimitReader(file, MaxBytes+1))
}

// Parse returns the keys of a file's one document, or nil if there is nothing to check further.
// Needs names some that the file should have, for the message about one that has none.
func Parse(raw []byte, needs string, f *Findings) *Node {
	whole := &Node{}
	if len(raw) > MaxBytes {
		f.Add(whole, "the file is larger than the limit of 1 MiB for YAML: keep zones and queries in files of their own")
		return nil
	}
	// The decoders do not fail: they replace what they cannot read.
	decoded, _, _ := transform.Bytes(unicode.BOMOverride(unicode.UTF8.NewDecoder()), raw)
	text := strings.NewReplacer("\r\n", "\n", "\r", "\n").Replace(string(decoded))
	tokens := firstDocument(lexer.Tokenize(text), f)
	if !checkTokens(tokens, f) {
		return nil
	}
	file, err := parser.Parse(tokens, 0, parser.AllowDuplicateMapKey())
	if err != nil {
		if syntax, ok := errors.AsType[yaml.Error](err); ok && syntax.GetToken() != nil {
			at := position(syntax.GetToken())
			f.Add(at, "this is not valid YAML: %s%s", syntax.GetMessage(), syntaxHint(text, at.Line))
		} else {
			f.Add(whole, "this is not valid YAML: %v", err)
		}
		return nil
	}
	var root *Node
	r := reader{Findings: f, anchors: map[string]anchor{}}
	for _, doc := range file.Docs {
		if _, directive := doc.Body.(*ast.DirectiveNode); !directive && doc.Body != nil && root == nil {
			root = r.read(doc.Body, 0)
		}
	}
	switch {
	case r.stopped:
		return nil
	case root == nil:
		f.Add(whole, "the file is empty: it should hold keys, such as %s", needs)
	case root.Kind != Mapping:
		f.Add(root, "this is not the right kind of file: it should hold keys, such as %s", needs)
		return nil
	}
	return root
}

func position(t *token.Token) *Node { return &Node{Line: t.Position.Line, Column: t.Position.Column} }

// firstDocument drops any later one. The parser would lose one that follows an empty document.
func firstDocument(tokens token.Tokens, f *Findings) token.Tokens {
	keys, end := false, 0
	for i, t := range tokens {
		switch {
		case t.Type == token.DocumentHeaderType || t.Type == token.DocumentEndType:
			if keys && end == 0 {
				end = i
			}
		case end > 0 && t.Type != token.CommentType:
			f.Add(position(t), "a second YAML document starts here: keep one in a file")
			return tokens[:end]
		case t.Type == token.MappingValueType:
			keys = true
		}
	}
	return tokens
}

// checkTokens finds what the parser would be slow over, or would explain badly.
func checkTokens(tokens token.Tokens, f *Findings) bool {
	if len(tokens) > 2*maxValues {
		f.Add(position(tokens[2*maxValues]), tooMany, maxValues)
		return false
	}
	// open holds the block mappings and lists around a token, outermost first.
	type block struct{ column, keys int }
	var open []block
	enter := func(column int) *block {
		open = slices.DeleteFunc(open, func(b block) bool { return b.column > column })
		if len(open) == 0 || open[len(open)-1].column < column {
			open = append(open, block{column: column})
		}
		return &open[len(open)-1]
	}
	flow, ok := 0, true
	for i, t := range tokens {
		switch {
		case t.Type == token.MappingStartType || t.Type == token.SequenceStartType:
			flow++
		case t.Type == token.MappingEndType || t.Type == token.SequenceEndType:
			flow--
		case flow > 0:
			if name := unquotedReference(tokens[i:]); name != "" {
				f.Add(position(t),
					`inside { } or [ ], YAML needs quotes around a value with a parameter, as in "${%s}"`, name)
				ok = false
			}
		case t.Type == token.SequenceEntryType || t.Type == token.MappingKeyType:
			enter(t.Position.Column)
		case t.Type == token.MappingValueType && i > 0:
			b := enter(tokens[i-1].Position.Column)
			if b.keys++; b.keys > maxKeys {
				f.Add(position(tokens[i-1]), tooWide, maxKeys)
				return false
			}
		}
		if flow+len(open) > maxDepth {
			f.Add(position(t), tooDeep, maxDepth)
			return false
		}
	}
	return ok
}

// unquotedReference returns the name in a ${name} that the first token starts, or "".
func unquotedReference(tokens token.Tokens) string {
	if tokens[0].Type != token.StringType {
		return ""
	}
	if strings.HasSuffix(tokens[0].Value, "$") && len(tokens) > 2 && tokens[1].Type == token.MappingStartType {
		return tokens[2].Value
	}
	_, name, _ := strings.Cut(tokens[0].Value, "${")
	return name
}

const (
	tooDeep = "values are nested deeper than the limit of %d levels"
	tooWide = "this mapping has more than the limit of %d keys"
	tooMany = "the file holds more than the limit of %d values, counting all that its aliases stand for"
)

var leadingStar = regexp.MustCompile(`[\[,:-] *\*`)

func syntaxHint(text string, line int) string {
	lines := strings.Split(text, "\n")
	if line < 1 || line > len(lines) {
		return ""
	}
	switch at := lines[line-1]; {
	case strings.HasPrefix(strings.TrimLeft(at, " "), "\t"):
		return "; indent with spaces, not tabs"
	case strings.Contains(at, "\u00a0"):
		return "; the line has a no-break space, as in text copied from a web page: type a plain one"
	case strings.HasPrefix(at, "```"):
		return "; remove Markdown's ``` lines"
	case strings.Count(at, "{")+strings.Count(at, "[") > strings.Count(at, "}")+strings.Count(at, "]"):
		return "; check that each { and [ is closed"
	case leadingStar.MatchString(at):
		return "; put quotes around a pattern that starts with *"
	}
	return `; check the indentation, and put quotes around text that holds ": "`
}

// reader turns the parser's tree into nodes, resolving aliases and merge keys. The library's decoder would lose the
// positions of keys and the text of numbers, and does not bound what aliases stand for.
type reader struct {
	*Findings
	anchors map[string]anchor
	values  int
	stopped bool
}

type anchor struct {
	value *Node
	size  int
}

func (r *reader) stop(at *Node, format string, limit int) {
	if !r.stopped {
		r.Add(at, format, limit)
	}
	r.stopped = true
}

func (r *reader) read(source ast.Node, depth int) *Node {
	n := position(source.GetToken())
	if r.values += 1 + len(source.GetToken().Value)/bytesPerValue; r.values > maxValues {
		r.stop(n, tooMany, maxValues)
	} else if depth > maxDepth {
		r.stop(n, tooDeep, maxDepth)
	}
	if r.stopped {
		n.Kind = Broken
		return n
	}
	switch source := source.(type) {
	case *ast.MappingNode:
		r.readMapping(n, source.Values, depth)
	case *ast.MappingValueNode:
		r.readMapping(n, []*ast.MappingValueNode{source}, depth)
	case *ast.MappingKeyNode:
		return r.read(source.Value, depth+1)
	case *ast.SequenceNode:
		n.Kind = List
		for _, item := range source.Values {
			n.Items = append(n.Items, r.read(item, depth+1))
		}
	case *ast.AnchorNode:
		before := r.values
		n = r.read(source.Value, depth)
		r.anchors[source.Name.GetToken().Value] = anchor{n, r.values - before}
	case *ast.AliasNode:
		name := source.Value.GetToken().Value
		found, ok := r.anchors[name]
		if !ok {
			r.Add(n, "*%s is read as an alias, and no &%s comes before it: if it is a pattern, put quotes around it", name, name)
			n.Kind = Broken
			return n
		}
		if r.values += found.size; r.values > maxValues {
			r.stop(n, tooMany, maxValues)
		}
		return found.value
	case *ast.TagNode:
		if source.Start.Value != "!!str" {
			r.Add(n, "this file has no use for the YAML tag %s: remove it, or put quotes around the text", source.Start.Value)
			n.Kind = Broken
			return n
		}
		value := *r.read(source.Value, depth+1)
		value.Quoted = true
		return &value
	case *ast.LiteralNode:
		n.Text, n.Quoted = source.Value.Value, true
		r.values += len(n.Text) / bytesPerValue
	default:
		t := source.GetToken()
		if t.Type != token.ImplicitNullType {
			n.Text = t.Value
		}
		n.Quoted = t.Type == token.SingleQuoteType || t.Type == token.DoubleQuoteType
	}
	return n
}

func (r *reader) readMapping(n *Node, pairs []*ast.MappingValueNode, depth int) {
	n.Kind = Mapping
	if len(pairs) > maxKeys {
		r.stop(n, tooWide, maxKeys)
		return
	}
	var inherited []*Node
	for i, pair := range pairs {
		key, value := r.read(pair.Key, depth+1), r.read(pair.Value, depth+1)
		if i == 0 {
			// The parser puts a block mapping at its first colon.
			n.Line, n.Column = key.Line, key.Column
		}
		if value.Blank() {
			value = &Node{Line: key.Line, Column: key.Column}
		}
		if r.stopped {
			return
		}
		if pair.Key.IsMergeKey() {
			inherited = append(inherited, value.Elements()...)
		} else if first := n.Index(key.Text); first >= 0 {
			r.Add(key, "%q is given twice, first on line %d: keep one", key.Text, n.Keys[first].Line)
		} else {
			n.Put(key, value)
		}
	}
	for _, parent := range inherited {
		if parent.Kind != Mapping && parent.Kind != Broken {
			r.Add(parent, "<< merges only a mapping, or a list of them")
		}
		for i, key := range parent.Keys {
			if n.Index(key.Text) < 0 {
				n.Put(key, parent.Items[i])
			}
		}
		if len(n.Keys) > maxKeys {
			r.stop(n, tooWide, maxKeys)
			return
		}
	}
}

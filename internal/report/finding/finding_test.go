package finding

import (
	"encoding/json"
	"go/ast"
	"go/parser"
	"go/token"
	"go/types"
	"path/filepath"
	"slices"
	"testing"
)

func TestWording(t *testing.T) {
	for want, f := range map[string]*Finding{
		"a, 12,000, 0.123, 1 trial, 2 trials": Kind("{}, {}, {}, {trial}, {trial}").Of("a", int64(12000), 0.1234, 1, 2),
		"under 0.01%, 20%, 1000":              Kind("{%}, {%}, {%d}").Of(1e-9, 0.2, 1000),
		"a. b (c)":                            Kind("{.} {-} ({})").Of("a..\n", Sentence.Of("b"), Text.Of("c")),
		"a; b":                                List.Of([]*Finding{Text.Of("a"), Text.If(false, "absent"), Text.Of("b")}),
		"{} and {%}":                          Kind("{ and }").Of([]string{"{}", "{%}"}),
		"2 percentage points":                 Text.Of(Amount{"loss_percent", 2, true}),
		"1.003× (1.001 to 1.005)":             Text.Of(Ratio{new(1.003), new(1.001), new(1.005)}),
		"1.08× (1.08 to 1.08)":                Text.Of(Ratio{new(1.08), new(1.079), new(1.081)}),
		"2.00× (in every round)":              Text.Of(Ratio{new(2.0), new(2.0), new(2.0)}),
	} {
		var back *Finding
		stored, _ := json.Marshal(f)
		if err := json.Unmarshal(stored, &back); err != nil || f.String() != want || !back.Equal(f) {
			t.Errorf("got %q, and %q from JSON (%v), want %q", f, back, err, want)
		}
	}
}

// The compiler cannot count a kind's values, and too few would show only when that finding is made.
func TestAnalysisGivesEachKindItsValues(t *testing.T) {
	inspect := func(pattern string, visit func(ast.Node) bool) {
		paths, _ := filepath.Glob(pattern)
		for _, path := range paths {
			file, err := parser.ParseFile(token.NewFileSet(), path, nil, 0)
			if err != nil {
				t.Fatal(err)
			}
			ast.Inspect(file, visit)
		}
	}
	blanks, name := map[string]int{}, ""
	inspect("*.go", func(n ast.Node) bool {
		switch n := n.(type) {
		case *ast.FuncDecl:
			return false
		case *ast.ValueSpec:
			name = n.Names[0].Name
		case *ast.BasicLit:
			blanks[name] += len(blank.FindAllString(n.Value, -1))
		}
		return true
	})
	checked := 0
	check := func(kind ast.Expr, values int) {
		if s, ok := kind.(*ast.SelectorExpr); ok {
			if checked++; blanks[s.Sel.Name] != values {
				t.Errorf("%s takes %d values, and is given %d", s.Sel.Name, blanks[s.Sel.Name], values)
			}
		}
	}
	inspect("../../analysis/*.go", func(n ast.Node) bool {
		call, ok := n.(*ast.CallExpr)
		if !ok {
			return true
		}
		switch fun := call.Fun.(type) {
		case *ast.SelectorExpr:
			if conditions := slices.Index([]string{"Of", "If"}, fun.Sel.Name); conditions >= 0 {
				check(fun.X, len(call.Args)-conditions)
			}
		case *ast.Ident:
			// Local helpers take one argument, then a kind and its values.
			if (fun.Name == "add" || fun.Name == "by") && len(call.Args) > 1 {
				if s, ok := call.Args[1].(*ast.SelectorExpr); ok && types.ExprString(s.X) == "finding" {
					check(s, len(call.Args)-2)
				}
			}
		}
		return true
	})
	if checked < 150 {
		t.Errorf("only %d findings were checked", checked)
	}
}

package lesson

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path"
	"path/filepath"
	"slices"
	"strconv"
	"strings"

	"dnslab"
	"dnslab/internal/study"
	"dnslab/internal/x/document"
)

// Builtin is a lesson that comes with the program, from the file lessons/NUMBER-NAME.yaml.
type Builtin struct{ Number, Name, File string }

// Builtins lists them in order.
func Builtins() (all []Builtin) {
	files, _ := fs.Glob(dnslab.Files, "lessons/*.yaml") // Only a bad pattern fails.
	for i, file := range files {
		// The user's own files may be among them, with no number.
		number := strconv.Itoa(i + 1)
		all = append(all, Builtin{number, strings.TrimPrefix(strings.TrimSuffix(path.Base(file), ".yaml"), number+"-"), file})
	}
	return all
}

// Open reads a built-in lesson, by its number or name, or else a file.
func Open(ctx context.Context, word string) (*Lesson, error) {
	var names []string
	for _, b := range Builtins() {
		if names = append(names, b.Name); !slices.ContainsFunc([]string{b.Number, b.Name, b.Number + "-" + b.Name}, func(s string) bool { return strings.EqualFold(s, word) }) {
			continue
		}
		text, err := dnslab.Files.ReadFile(b.File)
		if err != nil {
			return nil, err
		}
		file := cmp.Or(dnslab.Edited[b.File].Path, b.File)
		s, err := study.Parse(file, text, filepath.Dir(file))
		if err != nil {
			return nil, err
		}
		return Read(ctx, s)
	}
	s, err := study.Open(word)
	if _, statErr := os.Stat(word); err != nil && errors.Is(statErr, fs.ErrNotExist) {
		return nil, fmt.Errorf("%q is neither a file nor one of the lessons 1 to %d: %s", word, len(names), document.Suggest(word, names))
	} else if err != nil {
		return nil, err
	}
	return Read(ctx, s)
}

// Read makes a lesson of a study file. Its mistakes are returned as study.Problems.
func Read(ctx context.Context, s *study.Study) (*Lesson, error) {
	n := s.Lesson()
	if n == nil {
		return nil, fmt.Errorf(`%s is a study with no lesson: add the key "lesson", with its steps, or run it with "dnslab bench"`, s.Name)
	}
	l := &Lesson{File: s.Name}
	c := checker{Decoder: document.Decoder{Findings: document.Findings{File: s.Name}}, lesson: l}
	var err error
	if l.Plan, err = s.PlanContext(ctx, study.Options{}); err != nil && !errors.As(err, &c.Problems) {
		return nil, err
	}
	// What a step refers to can only be looked up in a sound study.
	if c.Decode(n, document.Schema(&l.Script, nil), "the lesson", &l.Script) && err == nil {
		c.script(n)
	}
	if err := c.Problems.Err(); err != nil {
		return nil, err
	}
	return l, nil
}

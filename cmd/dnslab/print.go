package main

import (
	"encoding/json"
	"fmt"
	"io"
	"text/tabwriter"
)

// newTable lines up what is written to it in columns, at its tabs, once it is flushed.
func newTable(w io.Writer) *tabwriter.Writer { return tabwriter.NewWriter(w, 0, 0, 2, ' ', 0) }

func indentedJSON(w io.Writer) *json.Encoder {
	encoder := json.NewEncoder(w)
	encoder.SetIndent("", "  ")
	return encoder
}

// printEach prints a line for each item, after a prefix.
func printEach[T any](w io.Writer, prefix string, items []T) {
	for _, item := range items {
		fmt.Fprintf(w, "%s%v\n", prefix, item)
	}
}

// rowsOf returns a function that writes a label and its value to a table, if they are to be shown.
func rowsOf(table io.Writer) func(shown bool, label, format string, args ...any) {
	return func(shown bool, label, format string, args ...any) {
		if shown {
			fmt.Fprintf(table, "%s\t%s\n", label, fmt.Sprintf(format, args...))
		}
	}
}

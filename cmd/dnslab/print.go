package main

import (
	"encoding/json"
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

package main

import (
	"github.com/spf13/cobra"

	"dnslab/internal/load"
)

// addColumnFlags is for every command that reads a query list.
func addColumnFlags(cmd *cobra.Command, c *load.Columns) {
	const how = ": a heading, a number from 1"
	flags := cmd.Flags()
	flags.StringVar(&c.NameColumn, "name-column", "", "a table's `column` of names: a heading, or a number from 1")
	flags.StringVar(&c.TypeColumn, "type-column", "", "a table's `column` of types"+how+", or none to ask for A")
	flags.StringVar(&c.CountColumn, "count-column", "", "a table's `column` of counts"+how+", or none to ask once a row")
}

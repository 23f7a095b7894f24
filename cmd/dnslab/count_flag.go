package main

import (
	"fmt"
	"math"
	"strings"

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"

	"dnslab/internal/unit"
)

// countValue is a whole-number flag that is written as a rate is. On its own, pflag refuses 100k and reads 010 as 8.
type countValue struct{ pflag.Value }

func (v countValue) Set(text string) error {
	digits := strings.TrimPrefix(text, "-")
	n, err := unit.ParseRate(digits)
	if err != nil || float64(n) != math.Trunc(float64(n)) || n > 1e15 {
		return fmt.Errorf("%q is not a whole number: write it as in 1000, 1_000 or 1k", text)
	}
	return v.Value.Set(strings.TrimSuffix(text, digits) + n.String())
}

// readCounts makes a countValue of every such flag of a command and those under it.
func readCounts(cmd *cobra.Command) {
	cmd.Flags().VisitAll(func(flag *pflag.Flag) {
		if flag.Value.Type() == "int" {
			flag.Value = countValue{flag.Value}
		}
	})
	for _, inner := range cmd.Commands() {
		readCounts(inner)
	}
}

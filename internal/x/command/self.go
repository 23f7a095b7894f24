package command

import (
	"os"
	"os/exec"
	"path/filepath"
	"slices"

	"al.essio.dev/pkg/shellescape"
)

// Self returns a command of dnslab's as this user would type it: "dnslab up" where it is installed,
// "make up" under the checkout's Makefile, and otherwise with the path that it was started by.
func Self(args ...string) string {
	program := os.Args[0]
	if program == "bin/dnslab" && os.Getenv("MAKELEVEL") != "" && len(args) == 1 &&
		slices.Contains([]string{"up", "bench", "down", "doctor", "status"}, args[0]) {
		program = "make"
	} else if found, _ := exec.LookPath(filepath.Base(program)); found == program {
		program = filepath.Base(program)
	}
	return shellescape.QuoteCommand(append([]string{program}, args...))
}

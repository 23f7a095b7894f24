package main

import (
	"fmt"
	"maps"
	"os"
	"path/filepath"
	"slices"

	"al.essio.dev/pkg/shellescape"
	"github.com/spf13/cobra"

	"dnslab"
	"dnslab/internal/lab/overlay"
	"dnslab/internal/x/check"
	"dnslab/internal/x/command"
)

func initCommand() *cobra.Command {
	return &cobra.Command{
		Use:   "init [DIR]",
		Short: "Write out the built-in files for editing",
		Long: `Writes the studies, examples, lessons, servers' configuration and dashboards into a folder, by default
the current one. No file is overwritten. Edits take effect while ` + overlay.Variable + ` names the folder.`,
		Example:           "  dnslab init my-lab\n  export " + overlay.Variable + "=$PWD/my-lab",
		Args:              cobra.MaximumNArgs(1),
		ValidArgsFunction: cobra.FixedCompletions(nil, cobra.ShellCompDirectiveFilterDirs),
		RunE: func(cmd *cobra.Command, args []string) error {
			dir := append(args, ".")[0]
			written, kept, err := overlay.Write(dnslab.Builtin, dir)
			if err != nil {
				return fmt.Errorf("writing the built-in files to %s: %w", dir, err)
			}
			out := cmd.OutOrStdout()
			fmt.Fprintf(out, "Files written to %s: %d.", dir, len(written))
			if len(kept) > 0 {
				fmt.Fprintf(out, " Already there, and left as they are: %d.", len(kept))
			}
			fmt.Fprintf(out, `

  studies/, lessons/      the built-in ones; a file that you add is listed with them
  examples/               studies of your own to start from
  compose/, kind/         the servers' configuration, and CoreDNS's
  grafana/, prometheus/   the dashboards, and what is scraped

To have dnslab use your edits in place of its own files:
  %s
To run an example:
  %s
`, exportFiles(dir), command.Self("bench", filepath.Join(dir, "examples", "own-zone.yaml")))
			return nil
		},
	}
}

func exportFiles(dir string) string {
	if absolute, err := filepath.Abs(dir); err == nil {
		dir = absolute
	}
	return "export " + overlay.Variable + "=" + shellescape.Quote(dir)
}

// useEdits lays the user's edits over the built-in files. It returns what the user must be told.
func useEdits() (notes check.Notes, err error) {
	dir := os.Getenv(overlay.Variable)
	if dir == "" {
		// Being in a folder is no consent to use it, but edits that do nothing would mislead.
		if _, err := os.Stat(overlay.Manifest); err == nil {
			o, _ := overlay.Read(dnslab.Builtin, ".")
			notes.If(o != nil && len(o.Edited) > 0,
				"Note: the edits in this folder do not replace the built-in files until you run: %s", exportFiles("."))
		}
		return notes, nil
	}
	o, err := overlay.Read(dnslab.Builtin, dir)
	if err != nil {
		return nil, fmt.Errorf("%s=%s: %w\nMend that, or unset the variable to use the built-in files", overlay.Variable, dir, err)
	}
	dnslab.Files, dnslab.Edited = o.Files, o.Edited
	edited := shellescape.StripUnsafe(shellescape.QuoteCommand(slices.Sorted(maps.Keys(o.Edited))))
	notes.If(edited == "", "Note: %s names %s, which holds no edits.", overlay.Variable, dir)
	notes.If(edited != "", "Using your edits in %s: %s", dir, edited)
	for _, name := range o.Outdated {
		notes.Add("Note: the built-in %s has changed since yours was written out. "+
			`Move yours aside, and "%s" writes the new one.`, name, command.Self("init", dir))
	}
	for _, name := range o.Ignored {
		notes.Add("Note: your %s is not used. "+
			"What runs with privilege can be changed only in a checkout, and built in.", name)
	}
	return notes, nil
}

// announceEdits says, before a command runs, what useEdits found.
func announceEdits(cmd *cobra.Command, notes []string, err error) error {
	for cmd.HasParent() && cmd.Parent().HasParent() {
		cmd = cmd.Parent()
	}
	if slices.Contains([]string{"init", "help", "completion", cobra.ShellCompRequestCmd}, cmd.Name()) {
		return nil
	}
	printEach(cmd.ErrOrStderr(), "", notes)
	return badInput(err)
}

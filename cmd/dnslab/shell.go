package main

import (
	"errors"

	"github.com/spf13/cobra"

	"dnslab/internal/lab"
	"dnslab/internal/lab/docker"
	"dnslab/internal/lesson"
	"dnslab/internal/lesson/shell"
	"dnslab/internal/workload/zone"
)

func shellCommand() *cobra.Command {
	var word string
	cmd := &cobra.Command{
		Use:   "shell [-- COMMAND...]",
		Short: "Open a shell in a load pod, with dig, kdig, delv and dnsperf",
		Long: `Opens a shell in a load pod, or runs one command there. Variables hold the servers' addresses,
the lab's authority and a query list. It holds the lab meanwhile, so that no trial is disturbed,
and ends all that was started in it.`,
		Example: `  dnslab shell
  dnslab shell --lesson dnssec
  dnslab shell -- sh -c 'dig @$BIND test-record-1.dnslab.test'`,
		Args: func(cmd *cobra.Command, args []string) error {
			if len(args) > 0 && cmd.ArgsLenAtDash() != 0 {
				return errors.New(`put -- before the command, as in "dnslab shell -- dig -v"`)
			}
			return nil
		},
		RunE: func(cmd *cobra.Command, args []string) error {
			ctx := cmd.Context()
			enter := func(room *shell.Room, err error) error {
				if err == nil && len(args) == 0 && docker.OnTerminal() {
					err = room.Welcome(cmd.ErrOrStderr())
				}
				if err != nil {
					return err
				}
				return room.Enter(ctx, args)
			}
			if word != "" {
				chosen, err := lesson.Open(ctx, word)
				if err != nil {
					return badInput(err)
				}
				return withLab(true, func(_ *cobra.Command, l *lab.Lab) error {
					return withSession(ctx, l, chosen, func(s *lesson.Session) error { return enter(s.Room(ctx, chosen.Plan.Scenarios[0].ID)) })
				})(cmd, args)
			}
			return withLab(true, func(_ *cobra.Command, l *lab.Lab) error {
				link, err := l.Link(ctx)
				if err != nil {
					return err
				}
				defer link.Close()
				// A command that was killed may have left other settings.
				bind, coreDNS, err := link.Defaults(ctx)
				if err != nil {
					return err
				}
				return enter(shell.Furnish(ctx, link.Pods, zone.Generate(), bind, coreDNS))
			})(cmd, args)
		},
	}
	cmd.Flags().StringVar(&word, "lesson", "", "set the servers up as in the first scenario of this lesson: a `name`, a number or a file")
	return cmd
}

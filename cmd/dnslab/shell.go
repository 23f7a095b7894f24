package main

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"time"

	"github.com/spf13/cobra"

	"dnslab/internal/lab"
	"dnslab/internal/lab/docker"
	"dnslab/internal/lesson"
	"dnslab/internal/lesson/shell"
	"dnslab/internal/monitor"
	"dnslab/internal/workload/zone"
	"dnslab/internal/x/command"
)

func shellCommand() *cobra.Command {
	var word string
	cmd := &cobra.Command{
		Use:   "shell [-- COMMAND...]",
		Short: "Open a shell in a load pod, with dig, kdig, delv and dnsperf",
		Long: `Opens a shell in a load pod, or runs one command there. Variables hold the servers' addresses,
the lab's authority and a query list. Several shells can be open at once, beside the same servers.
No bench or lesson starts meanwhile. When a shell ends, its files go and all that was started in it ends.`,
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
			v := visit{cmd: cmd, argv: args}
			if word != "" {
				chosen, err := lesson.Open(cmd.Context(), word)
				if err != nil {
					return badInput(err)
				}
				v.chosen, v.wanted = chosen, chosen.File
			}
			return withLab(false, func(_ *cobra.Command, l *lab.Lab) error {
				v.lab = l
				return l.Share(cmd.Context(), lab.Sharing{Open: v.open, Use: v.use, Close: v.close})
			})(cmd, args)
		},
	}
	cmd.Flags().StringVar(&word, "lesson", "", "set the servers up as in the first scenario of this lesson: a `name`, a number or a file")
	return cmd
}

// visit is one shell, in a lab that it may share with others.
type visit struct {
	cmd  *cobra.Command
	argv []string
	lab  *lab.Lab
	// chosen is the lesson whose servers it wants, and wanted its file. Without one they are at their defaults.
	chosen *lesson.Lesson
	wanted string
}

// class is the note that the first shell leaves for the others.
type class struct {
	Lesson string
	Room   *shell.Room
}

// open sets the servers up.
func (v *visit) open() ([]byte, error) {
	ctx := v.cmd.Context()
	link, err := v.lab.Link(ctx)
	if err != nil {
		return nil, err
	}
	defer link.Close()
	feed := monitor.New(link.State.Prometheus)
	room, err := v.furnish(ctx, link, feed)
	if err != nil {
		tidyUp(ctx, v.lab, link, feed)
		return nil, err
	}
	_ = feed.Close(ctx) // It has carried nothing.
	return json.Marshal(class{v.wanted, room})
}

func (v *visit) furnish(ctx context.Context, link *lab.Link, feed *monitor.Feed) (*shell.Room, error) {
	if v.chosen == nil {
		// A command that was killed may have left other settings.
		bind, coreDNS, err := link.Defaults(ctx)
		if err != nil {
			return nil, err
		}
		return shell.Furnish(ctx, link.Pods, zone.Generate(), bind, coreDNS)
	}
	session := lesson.Session{Bench: benchOf(v.chosen), Link: link}
	if err := ready(ctx, v.lab, session.Bench, link, feed); err != nil {
		return nil, err
	}
	return session.Room(ctx, v.chosen.Plan.Scenarios[0].ID)
}

// use runs the shell, if the servers are those that it wants.
func (v *visit) use(note []byte) error {
	var c class
	if err := json.Unmarshal(note, &c); err != nil {
		return fmt.Errorf("reading how the open shells have the servers set up: %w", err)
	}
	if c.Lesson != v.wanted {
		join := command.Self("shell")
		if c.Lesson != "" {
			join = command.Self("shell", "--lesson", c.Lesson)
		}
		return fmt.Errorf("a shell is open beside other servers: wait until it has ended, or join it with %q", join)
	}
	pod, err := v.lab.LoadPod(v.cmd.Context())
	if err == nil && len(v.argv) == 0 && docker.OnTerminal() {
		err = c.Room.Welcome(v.cmd.ErrOrStderr())
	}
	if err != nil {
		return err
	}
	return c.Room.Enter(v.cmd.Context(), pod, v.argv)
}

// close puts a lesson's servers back to their defaults. If it cannot, the next command does.
func (v *visit) close(note []byte) {
	var c class
	if json.Unmarshal(note, &c) != nil || c.Lesson == "" {
		return
	}
	ctx, cancel := context.WithTimeout(context.WithoutCancel(v.cmd.Context()), time.Minute)
	defer cancel()
	link, err := v.lab.Link(ctx)
	if err != nil {
		v.lab.Progress.Say("The servers could not be put back to their defaults: %v", err)
		return
	}
	tidyUp(ctx, v.lab, link, monitor.New(link.State.Prometheus))
}

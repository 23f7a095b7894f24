package main

import (
	"embed"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"slices"
	"time"

	"github.com/spf13/cobra"

	"dnslab/internal/lab"
	"dnslab/internal/lab/docker"
	"dnslab/internal/lab/environment"
	"dnslab/internal/x/command"
	"dnslab/internal/x/progress"
)

//go:embed agents
var agents embed.FS

// withLab makes a command's function from one that needs the lab, and if it changes it, the lock.
func withLab(lock bool, run func(*cobra.Command, *lab.Lab) error) func(*cobra.Command, []string) error {
	return func(cmd *cobra.Command, _ []string) error {
		programs, _ := fs.Sub(agents, "agents") // Only a bad name fails.
		l, err := lab.New(programs, progress.New(os.Stderr))
		if err != nil {
			return err
		}
		if lock {
			unlock, err := l.Lock()
			if err != nil {
				return err
			}
			defer unlock()
		}
		defer l.Release(cmd.Context())
		return run(cmd, l)
	}
}

// environmentFlags say where the lab's parts run.
type environmentFlags struct{ file, runner string }

func (f *environmentFlags) add(cmd *cobra.Command) {
	cmd.Flags().StringVar(&f.file, "env", "", "an environment `file`, which says where each part runs")
	cmd.Flags().StringVar(&f.runner, "runner", "", "what runs the load and CoreDNS: kind (the default), or docker for plain containers")
}

func (f *environmentFlags) choose(l *lab.Lab) error {
	if f.file == "" && f.runner == "" {
		return nil
	}
	e, err := environment.Read(f.file, f.runner)
	if err == nil {
		err = l.Choose(e)
	}
	return badInput(err)
}

func upCommand() *cobra.Command {
	var options lab.Options
	var where environmentFlags
	cmd := &cobra.Command{
		Use:   "up",
		Short: "Bring the lab up, or repair it",
		Long:  "Brings the lab up, or repairs it. The lab keeps its environment until \"down\", so no other command needs --env or --runner.",
		Args:  cobra.NoArgs,
		RunE: withLab(true, func(cmd *cobra.Command, l *lab.Lab) error {
			if options.FlameBinary != "" {
				if _, err := os.Stat(options.FlameBinary); err != nil {
					return badInput(fmt.Errorf("--flame-binary: %w", err))
				}
			}
			if err := where.choose(l); err != nil {
				return err
			}
			start := time.Now()
			state, err := l.Up(cmd.Context(), options)
			if err != nil {
				return err
			}
			fmt.Fprintf(cmd.OutOrStdout(), "The lab is up, after %v. Next: %s\n\n", time.Since(start).Round(time.Second), command.Self("bench"))
			return printState(cmd.OutOrStdout(), l, state)
		}),
	}
	cmd.Flags().StringVar(&options.FlameImage, "flame-image", "", "an image with Flamethrower's flame on its PATH")
	cmd.Flags().StringVar(&options.FlameBinary, "flame-binary", "", "a flame program that runs on Debian 13")
	cmd.MarkFlagsMutuallyExclusive("flame-image", "flame-binary")
	where.add(cmd)
	return cmd
}

func printState(out io.Writer, l *lab.Lab, state lab.State) error {
	w := newTable(out)
	row := rowsOf(w)
	whyNoGrafana, noGrafana := state.Missing["grafana"]
	whyNoFlame, noFlame := state.Missing["flame"]
	row(!l.Usual(), "Environment", "%s", l.Environment)
	row(noGrafana, "Grafana", "missing: %s. Measurements and reports do not need it.", whyNoGrafana)
	row(!noGrafana, "Grafana", "%s (to edit, log in as admin with the password in %s)",
		state.Grafana, l.GrafanaPassword())
	fmt.Fprintf(w, "Prometheus\t%s\n", state.Prometheus)
	bind := state.Addresses["bind"]
	if l.Environment.Apart() {
		bind = l.Environment.Servers.Address.String()
	}
	fmt.Fprintf(w, "BIND\t%s, from pods: ports 53, 853 (DoT) and 443 (DoH)\n", bind)
	fmt.Fprintf(w, "CoreDNS\t%s, from pods\n", state.Addresses["coredns"])
	if own := l.Environment.Own; own.Permit() == nil {
		fmt.Fprintf(w, "Your server\t%s, confirmed for %s queries/s. To measure it: %s\n", own.Address, own.MaxRate, command.Self("bench", "own-server"))
	} else if own != nil {
		fmt.Fprintf(w, "Your server\t%v\n", own.Permit())
	}
	row(l.Environment.Load.Runner == environment.Kind, "Kubeconfig", "%s", l.Kubeconfig())
	row(noFlame, "Flamethrower", "missing: %s.", whyNoFlame)
	return w.Flush()
}

func downCommand() *cobra.Command {
	return &cobra.Command{
		Use:   "down",
		Short: "Remove the lab, keeping images and results",
		Args:  cobra.NoArgs,
		RunE: withLab(true, func(cmd *cobra.Command, l *lab.Lab) error {
			if err := l.Down(cmd.Context()); err != nil {
				return err
			}
			fmt.Fprintln(cmd.OutOrStdout(), "The lab is down. Images and results are kept.")
			return nil
		}),
	}
}

func statusCommand() *cobra.Command {
	return &cobra.Command{
		Use:   "status",
		Short: "Show the lab's parts and addresses; exit 1 unless it is up",
		Args:  cobra.NoArgs,
		RunE: withLab(false, func(cmd *cobra.Command, l *lab.Lab) error {
			parts, err := l.Parts(cmd.Context())
			if errors.Is(err, docker.ErrNoEngine) {
				return fmt.Errorf("%w (%w)", lab.ErrDown, docker.ErrNoEngine)
			} else if err != nil {
				return err
			}
			for _, part := range parts {
				fmt.Fprintf(cmd.OutOrStdout(), "%-26s %s\n", part.Name, part.Status)
			}
			state, err := l.State()
			if err != nil {
				return err
			}
			if stopped, err := l.Stopped(cmd.Context(), state); err != nil {
				return err
			} else if len(stopped) > 0 {
				return fmt.Errorf("not running: %v: %q repairs the lab", stopped, command.Self("up"))
			}
			if err := l.Forward(cmd.Context(), &state); err != nil {
				return err
			}
			fmt.Fprintln(cmd.OutOrStdout())
			return printState(cmd.OutOrStdout(), l, state)
		}),
	}
}

func doctorCommand() *cobra.Command {
	var where environmentFlags
	var report bool
	cmd := &cobra.Command{
		Use:   "doctor",
		Short: "Check that this machine can run the lab",
		Args:  cobra.NoArgs,
		RunE: withLab(false, func(cmd *cobra.Command, l *lab.Lab) error {
			if err := where.choose(l); err != nil {
				return err
			}
			if report {
				w := newTable(cmd.OutOrStdout())
				fmt.Fprintf(w, "dnslab\t%s\n", version)
				for _, fact := range l.Facts(cmd.Context()) {
					fmt.Fprintf(w, "%s\t%s\n", fact.Name, fact.Value)
				}
				return w.Flush()
			}
			checks := l.Doctor(cmd.Context())
			printEach(cmd.OutOrStdout(), "", checks)
			if slices.ContainsFunc(checks, func(c lab.Check) bool { return c.Level == lab.Problem }) {
				return errors.New("the lab cannot run until the problems above are mended")
			}
			return nil
		}),
	}
	cmd.Flags().BoolVar(&report, "report", false, "print the facts that a bug report needs, with no address, path or secret")
	where.add(cmd)
	return cmd
}

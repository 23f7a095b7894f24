// Package shell runs commands by hand in a load pod, which is sealed like any other.
package shell

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"io"
	"strings"
	"text/tabwriter"
	"time"

	"github.com/miekg/dns"
	"github.com/samber/lo"

	"dnslab/internal/agent"
	"dnslab/internal/lab/docker"
	"dnslab/internal/lab/instance"
	"dnslab/internal/lab/runner"
	"dnslab/internal/load"
	"dnslab/internal/server"
	"dnslab/internal/workload/zone"
)

const queriesFile, anchorFile = "queries.txt", "anchor.conf"

// Room is a load pod with the files and variables that commands need.
type Room struct {
	pod       *agent.Agent
	container runner.Container
	variables []variable
	// tries are commands to start with.
	tries []string
}

type variable struct{ name, value, about string }

func nameOf(server string) string { return strings.ToUpper(strings.ReplaceAll(server, "-", "_")) }

// Names lists the variables that a room may have, beside some servers.
func Names(servers []string) []string {
	names := lo.Map(servers, func(server string, _ int) string { return nameOf(server) })
	return append([]string{"CA", "TLS_NAME", "QUERIES", "ANCHOR"}, names...)
}

// Furnish readies the first load pod for servers that are running, the one to ask first at their head.
func Furnish(ctx context.Context, pods *instance.Pods, z zone.Zone, servers ...server.Running) (*Room, error) {
	if pods.Unsealed {
		return nil, fmt.Errorf("%w, and a command there could send queries outside: %s",
			instance.ErrUnsealed, instance.SealedInstead)
	}
	pod, err := pods.First(ctx)
	if err != nil {
		return nil, err
	}
	r := &Room{pod: pod, container: pods.Container(pod)}
	for _, s := range servers {
		address, ports := s.FromPods.Host.String(), s.FromPods.Ports
		if port, plain := ports[load.UDP]; plain && port != 53 {
			// dig, kdig, delv and dnsperf all take the flag after the address.
			address += fmt.Sprint(" -p ", port)
		}
		var offered []string
		for _, transport := range load.Transports {
			if port, ok := ports[transport]; ok {
				offered = append(offered, fmt.Sprint(transport, " ", port))
			}
		}
		r.variables = append(r.variables, variable{nameOf(s.Kind.Name), address, strings.Join(offered, ", ")})
	}
	r.variables = append(r.variables,
		variable{"CA", server.CAFile, "the authority behind the certificates"},
		variable{"TLS_NAME", server.TLSName, "the name in them"},
		variable{"QUERIES", agent.Dir + "/" + queriesFile, "a query list for the zone"})
	files := map[string][]byte{queriesFile: z.Queries}

	first := "$" + nameOf(servers[0].Kind.Name)
	name, _, _ := strings.Cut(string(z.Queries), " ")
	r.tries = []string{fmt.Sprintf("dig @%s %s", first, name), fmt.Sprintf("dnsperf -s %s -d $QUERIES -l 5", first)}
	if servers[0].FromPods.Ports[load.DoT] == 853 {
		r.tries = append(r.tries, fmt.Sprintf("kdig @%s +tls-ca=$CA +tls-hostname=$TLS_NAME %s", first, name))
	}
	record, _ := dns.NewRR(z.Anchor) // Most zones have none.
	if ds, signed := record.(*dns.DS); signed {
		files[anchorFile] = fmt.Appendf(nil, "trust-anchors { . static-ds %d %d %d %q; };\n", ds.KeyTag, ds.Algorithm, ds.DigestType, ds.Digest)
		r.variables = append(r.variables, variable{"ANCHOR", agent.Dir + "/" + anchorFile, "the root's trust anchor, for delv"})
		r.tries = append(r.tries, fmt.Sprintf("delv @%s -a $ANCHOR %s", first, z.Proofs[0].Name))
	}
	for file, data := range files {
		if err := pod.Put(ctx, file, bytes.NewReader(data)); err != nil {
			return nil, fmt.Errorf("giving the load pod its files: %w", err)
		}
	}
	return r, nil
}

// Value is that of a variable, or empty.
func (r *Room) Value(name string) string {
	v, _ := lo.Find(r.variables, func(v variable) bool { return v.name == name })
	return v.value
}

// Welcome lists the variables, and commands to try.
func (r *Room) Welcome(out io.Writer) error {
	w := tabwriter.NewWriter(out, 0, 0, 2, ' ', 0)
	fmt.Fprint(w, "You are in a load pod. Queries reach only the lab, and any server that you have\n"+
		"confirmed. No bench can start until you leave, with \"exit\" or Ctrl-D.\n\n")
	for _, v := range r.variables {
		fmt.Fprintf(w, "  $%s\t%s\t%s\n", v.name, v.value, v.about)
	}
	fmt.Fprintf(w, "\nTry:\n  %s\n\n", strings.Join(r.tries, "\n  "))
	return w.Flush()
}

// Output runs a short command, and returns all that it printed, whatever its exit status.
func (r *Room) Output(ctx context.Context, argv []string) (string, error) {
	return r.pod.Output(ctx, append([]string{"sh", "-c", `timeout 15 "$@" 2>&1; true`, "sh"}, argv...))
}

// mark is in the environment of all that Enter starts, and sweep ends whatever has it. The image has
// no kill but the shell's own.
const (
	mark  = "DNSLAB_SHELL=1"
	sweep = `for i in 1 2 3; do kill -KILL $(grep -lzsx ` + mark + ` /proc/[0-9]*/environ | cut -d / -f 3); done 2>/dev/null; true`
)

// Enter runs a command, or with none a shell, on the user's terminal. It leaves nothing running, since
// a forgotten load would spoil the next trials.
func (r *Room) Enter(ctx context.Context, argv []string) error {
	// Its input ends with dnslab, even if that is killed.
	guard, err := r.container.Exec(ctx, "sh", "-c", "cat >/dev/null; "+sweep)
	if err != nil {
		return err
	}
	defer guard.Close()
	if len(argv) == 0 && docker.OnTerminal() {
		// How the user's last command ended is no failure of dnslab's.
		argv = []string{"sh", "-c", `PS1='lab\$ ' bash --norc; true`}
	} else if len(argv) == 0 {
		argv = []string{"bash"}
	}
	command := []string{"env", "-C", agent.Dir, "HOME=" + agent.Dir, mark}
	for _, v := range r.variables {
		command = append(command, v.name+"="+v.value)
	}
	if err = r.container.Terminal(ctx, append(command, argv...)...); err != nil {
		err = fmt.Errorf("running %s in the load pod: %w", argv[0], err)
	}
	ctx, cancel := context.WithTimeout(context.WithoutCancel(ctx), 20*time.Second)
	defer cancel()
	_, sweepErr := r.pod.Output(ctx, []string{"sh", "-c", sweep})
	return errors.Join(err, sweepErr)
}

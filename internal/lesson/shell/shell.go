// Package shell runs commands by hand in a load pod, which is sealed like any other.
package shell

import (
	"bytes"
	"context"
	"fmt"
	"io"
	"strings"
	"text/tabwriter"

	"github.com/miekg/dns"
	"github.com/samber/lo"

	"dnslab/internal/agent"
	"dnslab/internal/lab/instance"
	"dnslab/internal/load"
	"dnslab/internal/server"
	"dnslab/internal/workload/zone"
)

const queriesFile, anchorFile = "queries.txt", "anchor.conf"

// Room is what commands in the load pod know of the servers. Shells that share the lab pass it on as JSON.
type Room struct {
	Variables []Variable
	// Tries are commands to start with.
	Tries []string
}

// Variable is one in a command's environment.
type Variable struct{ Name, Value, About string }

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
	r := &Room{}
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
		r.Variables = append(r.Variables, Variable{nameOf(s.Kind.Name), address, strings.Join(offered, ", ")})
	}
	r.Variables = append(r.Variables,
		Variable{"CA", server.CAFile, "the authority behind the certificates"},
		Variable{"TLS_NAME", server.TLSName, "the name in them"},
		Variable{"QUERIES", agent.Dir + "/" + queriesFile, "a query list for the zone"})
	files := map[string][]byte{queriesFile: z.Queries}

	first := "$" + nameOf(servers[0].Kind.Name)
	name, _, _ := strings.Cut(string(z.Queries), " ")
	r.Tries = []string{fmt.Sprintf("dig @%s %s", first, name), fmt.Sprintf("dnsperf -s %s -d $QUERIES -l 5", first)}
	if servers[0].FromPods.Ports[load.DoT] == 853 {
		r.Tries = append(r.Tries, fmt.Sprintf("kdig @%s +tls-ca=$CA +tls-hostname=$TLS_NAME %s", first, name))
	}
	record, _ := dns.NewRR(z.Anchor) // Most zones have none.
	if ds, signed := record.(*dns.DS); signed {
		files[anchorFile] = fmt.Appendf(nil, "trust-anchors { . static-ds %d %d %d %q; };\n",
			ds.KeyTag, ds.Algorithm, ds.DigestType, ds.Digest)
		r.Variables = append(r.Variables, Variable{"ANCHOR", agent.Dir + "/" + anchorFile, "the root's trust anchor, for delv"})
		r.Tries = append(r.Tries, fmt.Sprintf("delv @%s -a $ANCHOR %s", first, z.Proofs[0].Name))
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
	v, _ := lo.Find(r.Variables, func(v Variable) bool { return v.Name == name })
	return v.Value
}

// Welcome lists the variables, and commands to try.
func (r *Room) Welcome(out io.Writer) error {
	w := tabwriter.NewWriter(out, 0, 0, 2, ' ', 0)
	fmt.Fprint(w, "You are in a load pod. Queries reach only the lab, and any server that you have\n"+
		"confirmed. Others may have a shell here too, so runs of dnsperf take turns.\n"+
		"No bench can start until all have left, with \"exit\" or Ctrl-D.\n\n")
	for _, v := range r.Variables {
		fmt.Fprintf(w, "  $%s\t%s\t%s\n", v.Name, v.Value, v.About)
	}
	fmt.Fprintf(w, "\nTry:\n  %s\n\n", strings.Join(r.Tries, "\n  "))
	return w.Flush()
}

// Output runs a short command in the load pod, and returns all that it printed, whatever its exit status.
func Output(ctx context.Context, pods *instance.Pods, argv []string) (string, error) {
	pod, err := pods.First(ctx)
	if err != nil {
		return "", err
	}
	return pod.Output(ctx, append([]string{"sh", "-c", `timeout 15 "$@" 2>&1; true`, "sh"}, argv...))
}

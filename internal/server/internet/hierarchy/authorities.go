package hierarchy

import (
	"bytes"
	"context"
	"embed"
	"errors"
	"fmt"
	"net"
	"net/netip"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"strconv"
	"strings"
	"text/template"
	"time"

	"github.com/miekg/dns"

	"dnslab/internal/x/await"
	"dnslab/internal/x/command"
)

//go:embed knot.conf pdns.conf
var templates embed.FS

// authority is the server of one tier.
type authority struct {
	tier  int
	nodes []*node
	// dir holds the zone files and keys, and runDir what one start leaves behind.
	dir, runDir string
	process     *exec.Cmd
}

// authorities returns a server for each tier that has a zone to serve.
func authorities(nodes []*node, dir, runDir string) []*authority {
	var all []*authority
	for i, t := range tiers {
		a := &authority{tier: i, dir: dir, runDir: filepath.Join(runDir, t.name)}
		for _, n := range nodes {
			if n.tier == i && n.Kind != Lame {
				a.nodes = append(a.nodes, n)
			}
		}
		if a.nodes != nil {
			all = append(all, a)
		}
	}
	return all
}

func (a *authority) String() string { return "the server of the " + tiers[a.tier].name + " tier" }

func (a *authority) address() netip.AddrPort {
	return netip.AddrPortFrom(netip.MustParseAddr("127.0.0.1"), uint16(5300+a.tier))
}

func (a *authority) signsOnline() bool { return a.tier > deepest }

func (a *authority) configFile() string {
	if a.tier == narrowTier {
		return filepath.Join(a.runDir, "pdns.conf")
	}
	return filepath.Join(a.runDir, "knot.conf")
}

func (a *authority) configure() error {
	values := map[string]any{
		"Host": a.address().Addr(), "Port": a.address().Port(), "Dir": a.dir, "RunDir": a.runDir, "Zones": a.nodes,
		"Keys": filepath.Join(a.dir, "keys-"+tiers[a.tier].name), "Live": a.tier == liveTier,
		"Workers": min(runtime.NumCPU(), 8),
	}
	var text bytes.Buffer
	t, err := template.ParseFS(templates, filepath.Base(a.configFile()))
	if err != nil {
		return err
	}
	return errors.Join(t.Execute(&text, values), os.MkdirAll(a.runDir, 0o700), os.WriteFile(a.configFile(), text.Bytes(), 0o600))
}

// makeKey has a server that signs online make the key of its one zone, and returns the DS record.
func (a *authority) makeKey(ctx context.Context, alg algorithm) (*dns.DS, error) {
	zone, bits := a.nodes[0].Name, strconv.Itoa(alg.bits)
	tool := []string{"keymgr", "--config", a.configFile()}
	steps := [][]string{{zone, "generate", fmt.Sprint("algorithm=", alg.number), "size=" + bits, "ksk=yes", "zsk=yes"}, {zone, "ds"}}
	if a.tier == narrowTier {
		zones := fmt.Appendf(nil, "zone %q { type native; file %q; };\n", zone, zoneFile(a.dir, zone))
		if err := os.WriteFile(filepath.Join(a.dir, "pdns-zones.conf"), zones, 0o600); err != nil {
			return nil, err
		}
		tool = []string{"pdnsutil", "--config-dir=" + a.runDir}
		steps = [][]string{
			{"create-bind-db", filepath.Join(a.dir, "pdns-keys.db")}, {"add-zone-key", zone, "ksk", bits, "active", alg.powerDNS},
			{"set-nsec3", zone, "1 0 0 -", "narrow"}, {"export-zone-ds", zone},
		}
	}
	var output string
	for _, step := range steps {
		var err error
		if output, err = command.Run(ctx, tool[0], append(tool[1:], step...)...); err != nil {
			return nil, err
		}
	}
	for text := range strings.Lines(output) {
		rr, _ := dns.NewRR(text)
		if ds, ok := rr.(*dns.DS); ok && ds.DigestType == dns.SHA256 {
			ds.Hdr.Ttl = day
			return ds, nil
		}
	}
	return nil, fmt.Errorf("%s gave no DS record for %s: %s", tool[0], zone, output)
}

// start leaves the server in this process's group, so that it is stopped with it.
func (a *authority) start(ctx context.Context) error {
	// The servers of the last start were killed a moment ago, and may still hold their ports.
	err := await.Until(ctx, "the port of "+a.String(), 10*time.Second, func(context.Context) error {
		udp, err := net.ListenPacket("udp", a.address().String())
		if err != nil {
			return err
		}
		defer udp.Close()
		tcp, err := net.Listen("tcp", a.address().String())
		if err != nil {
			return err
		}
		return tcp.Close()
	})
	if err != nil {
		return err
	}
	a.process = exec.CommandContext(ctx, "knotd", "--config", a.configFile())
	if a.tier == narrowTier {
		a.process = exec.CommandContext(ctx, "pdns_server", "--config-dir="+a.runDir)
	}
	a.process.Stdout, a.process.Stderr = os.Stdout, os.Stderr
	return a.process.Start()
}

// ready waits until the server answers for every one of its zones.
func (a *authority) ready(ctx context.Context) error {
	client := dns.Client{Timeout: time.Second}
	conn, err := client.DialContext(ctx, a.address().String())
	if err != nil {
		return err
	}
	defer conn.Close()
	left, records := a.nodes, 0
	for _, n := range a.nodes {
		records += n.size() + len(n.children)
	}
	return await.Until(ctx, a.String(), 30*time.Second+time.Duration(records)*time.Millisecond, func(ctx context.Context) error {
		for ; len(left) > 0; left = left[1:] {
			reply, _, err := client.ExchangeWithConnContext(ctx, new(dns.Msg).SetQuestion(left[0].Name, dns.TypeSOA), conn)
			if err != nil {
				return err
			} else if len(reply.Answer) == 0 {
				return fmt.Errorf("it answers %s for %s, which kzonecheck can examine in %s", dns.RcodeToString[reply.Rcode], left[0].title(), a.dir)
			}
		}
		return nil
	})
}

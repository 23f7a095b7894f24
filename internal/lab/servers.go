package lab

import (
	"bytes"
	"context"
	"crypto/sha256"
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"slices"
	"time"

	"github.com/miekg/dns"

	"dnslab"
	"dnslab/internal/agent"
	"dnslab/internal/catalog"
	"dnslab/internal/lab/pki"
	"dnslab/internal/lab/runner"
	"dnslab/internal/load"
	"dnslab/internal/server"
	"dnslab/internal/workload/zone"
	"dnslab/internal/x/await"
)

// ErrRejected means that a server would not start with a configuration.
var ErrRejected = errors.New("did not accept its configuration")

// home is where a server runs: with the runner, or as a Compose service.
func (l *Link) home(ctx context.Context, name string) (*Party, error) {
	if name == runner.NodeLocal {
		return l.pod(ctx, runner.Pod{Name: name, CopyOf: runner.CoreDNS})
	}
	if withLoad(name) {
		return l.pod(ctx, runner.Pod{Name: name})
	}
	if err := l.provideService(ctx, name); err != nil {
		return nil, err
	}
	return l.party(ctx, l.serverPlace(name), "")
}

// MachineOf returns the machine that a server runs on.
func (l *Link) MachineOf(ctx context.Context, name string) (agent.Machine, error) {
	if !withLoad(name) {
		return l.Machine, nil
	}
	p, err := l.home(ctx, name)
	if err != nil {
		return agent.Machine{}, err
	}
	return p.Machine, nil
}

// Start has a server running with a configuration on some cores, and ready. It leaves one that
// already is alone, unless fresh is set, and reports whether it started one.
func (l *Link) Start(ctx context.Context, name string, config server.Config, cpus []int, fresh bool) (*Party, bool, error) {
	if edit, edited := dnslab.Edited["kind/Corefile"]; edited && l.Unsealed && name == runner.CoreDNS {
		return nil, false, fmt.Errorf("%w, and your %s could send queries outside: undo that edit, or %s",
			ErrUnsealed, edit.Path, SealedInstead)
	}
	if fresh {
		if err := l.clearSockets(ctx, name); err != nil {
			return nil, false, err
		}
	}
	p, err := l.serverParty(ctx, name, config.Image)
	if err != nil {
		return nil, false, err
	}
	if cluster, ok := l.runner.(runner.Changeable); ok && name == runner.CoreDNS {
		fresh, err = l.startCoreDNS(ctx, cluster, p, config, cpus, fresh)
	} else {
		fresh, err = l.run(ctx, name, p, config, cpus, fresh)
	}
	return p, fresh, err
}

// run is Start in one place.
func (l *Link) run(ctx context.Context, name string, p *Party, config server.Config, cpus []int, fresh bool) (bool, error) {
	identity, err := json.Marshal([]any{config, cpus})
	if err != nil {
		return false, err
	}
	wanted := fmt.Sprintf("%x", sha256.Sum256(identity))
	status, err := p.Status(ctx)
	if err != nil {
		return false, err
	}
	fresh = fresh || p.started != wanted || status.Exit != ""
	if fresh {
		p.started = ""
		if err := l.restart(ctx, name, p, config, cpus); err != nil {
			return false, err
		}
		p.started, p.startedAt = wanted, time.Now()
	}
	spare := l.spare[p.Machine.ID]
	if spare == nil {
		spare = cpus
	}
	return fresh, p.Pin(ctx, agent.Pinning{Agent: spare, Server: cpus})
}

// Spoil has the next Start replace the server, though its configuration is the same.
func (p *Party) Spoil() { p.started = "" }

// Predates reports whether a server has been running since before another one last started.
func (l *Link) Predates(name string, other *Party) bool {
	p := l.active[name]
	return p != nil && p.started != "" && p.startedAt.Before(other.startedAt)
}

// serverParty finds the place for a server's image, and stops the server wherever else it ran.
func (l *Link) serverParty(ctx context.Context, name, image string) (*Party, error) {
	p, err := l.home(ctx, name)
	if err != nil {
		return nil, err
	}
	if l.active[name] == nil {
		l.active[name] = p
		// A guest of an earlier link may still hold the ports.
		if err := l.removeGuests(ctx, name); err != nil {
			return nil, err
		}
	}
	if image != "" {
		if p, err = l.guest(ctx, name, image); err != nil {
			return nil, err
		}
	}
	if former := l.active[name]; former != p {
		if err := former.Stop(ctx); err != nil {
			return nil, err
		}
		l.active[name] = p
	}
	return p, nil
}

func (l *Link) restart(ctx context.Context, name string, p *Party, config server.Config, cpus []int) error {
	files := map[string][]byte{}
	maps.Copy(files, config.Data)
	for file, text := range config.Files {
		files[file] = []byte(text)
	}
	ports := catalog.Servers[name].Ports()
	if slices.ContainsFunc(slices.Collect(maps.Keys(ports)), load.Transport.Encrypted) {
		pair, _ := l.certs.Of(config.Key)
		files["server.crt"], files["server.key"] = pair.Cert, pair.Key
	}
	for file, data := range files {
		if err := p.Put(ctx, file, bytes.NewReader(data)); err != nil {
			return err
		}
	}
	if err := p.limitCPU(ctx, config.CPULimit); err != nil {
		return err
	}
	if err := p.Start(ctx, agent.Process{Command: config.Command, Env: config.Env, CPUs: cpus}); err != nil {
		return fmt.Errorf("%s %w: %w", name, ErrRejected, err)
	}
	return l.awaitReady(ctx, name, p, config)
}

// KeyType names the key in a server's certificate.
func (l *Link) KeyType(config server.Config) string {
	_, words := l.certs.Of(config.Key)
	return words
}

// Defaults leaves BIND and CoreDNS running with their default settings, free to use every core, and
// nothing that is started on demand.
func (l *Link) Defaults(ctx context.Context) error {
	standing := []string{"bind", "coredns"}
	if err := errors.Join(l.removeGuests(ctx), l.Keep(ctx, Needs{Servers: standing})); err != nil {
		return err
	}
	for _, name := range standing {
		config, err := catalog.Servers[name].Render(nil, l.Env(name, zone.Generate(), 1))
		if err != nil {
			return err
		}
		machine, err := l.MachineOf(ctx, name)
		if err != nil {
			return err
		}
		if _, _, err := l.Start(ctx, name, config, slices.Concat(machine.Cores...), false); err != nil {
			return err
		}
	}
	return nil
}

// prove asks from the load pod, over each path that trials take.
func (l *Link) prove(ctx context.Context) error {
	generator, err := l.Generator(ctx, "dnsperf")
	if err != nil {
		return err
	}
	record := "test-record-1." + zone.Origin
	type path struct {
		server    string
		transport load.Transport
		name      string
	}
	paths := []path{{"bind", load.DoT, record}, {"coredns", load.UDP, record}}
	if !l.standalone() {
		paths = append(paths, path{"coredns", load.UDP, "kubernetes.default.svc.cluster.local"})
	}
	for _, path := range paths {
		err := await.Until(ctx, path.server+" to answer a pod for "+path.name, 2*time.Minute, func(ctx context.Context) error {
			reply, err := generator.Ask(ctx, l.Question(path.server, path.transport, path.name, dns.TypeA))
			if err == nil && reply.Rcode != dns.RcodeSuccess {
				return fmt.Errorf("it answers %s", dns.RcodeToString[reply.Rcode])
			}
			return err
		})
		if err != nil {
			return err
		}
	}
	return nil
}

// Question is a query from a pod to a server, over the nearest transport that both the server and an
// agent's single queries speak. One certificate serves every encrypted transport.
func (l *Link) Question(server string, t load.Transport, name string, qtype uint16) agent.Question {
	choices := []load.Transport{t, load.DoH}
	if t.Encrypted() {
		choices = []load.Transport{load.DoT, load.DoH, load.UDP}
	}
	for _, t = range choices {
		if _, offered := catalog.Servers[server].Ports()[t]; offered {
			break
		}
	}
	return agent.Question{
		Server: l.Address(server, t), Transport: t, Name: name, Type: qtype,
		CAFile: CAFile, ServerName: pki.Name, Timeout: 500 * time.Millisecond,
	}
}

package instance

import (
	"bytes"
	"context"
	"crypto/sha256"
	"encoding/json"
	"fmt"
	"maps"
	"slices"

	"dnslab"
	"dnslab/internal/agent"
	"dnslab/internal/catalog"
	"dnslab/internal/lab/runner"
	"dnslab/internal/load"
	"dnslab/internal/server"
	"dnslab/internal/x/await"
)

// Servers runs any number of instances of each kind.
type Servers struct {
	*agents
	pods *Pods
	up   map[server.ID]*instance
	// spare holds, by machine, the cores of everything that is not being measured.
	spare    map[string][]int
	services services
	serial   int
}

// instance is one whose container or pod this command has seen running.
type instance struct {
	server.Running
	// launched is a hash of the launch that the server runs with, and empty if it does not run.
	launched string
	// network holds what an enclosure was last set up with.
	network string
	stock   *stock
}

// New returns what runs a site's servers, and what runs its pods. Survey comes next.
func New(site *Site) (*Servers, *Pods) {
	shared := &agents{
		Site: site, byRole: map[role]*agent.Agent{},
		containers: map[*agent.Agent]runner.Container{}, cpuLimits: map[*agent.Agent]float64{},
	}
	pods := &Pods{shared, map[runner.Pod]*agent.Agent{}}
	return &Servers{agents: shared, pods: pods, up: map[server.ID]*instance{}}, pods
}

// Survey learns what the servers' machine has.
func (s *Servers) Survey(ctx context.Context) error {
	in, err := s.provide(ctx, BIND)
	if err != nil {
		return err
	}
	s.machine = in.Home.Machine
	nodes, err := s.nodes(ctx)
	i := slices.IndexFunc(nodes, func(node *agent.Agent) bool { return node.Machine.ID == s.machine.ID })
	if i < 0 {
		return err
	}
	joules, err := nodes[i].Joules(ctx)
	if joules > 0 {
		s.meter, in.Home.Meter = new(s.containers[nodes[i]]), nodes[i]
	}
	return err
}

// Machine is the one under the servers' engine.
func (s *Servers) Machine() agent.Machine { return s.machine }

// Reset ends every agent, and with them any load or actor. Agents and servers start anew as they are needed.
func (s *Servers) Reset() {
	for r := range s.byRole {
		s.forget(r.container)
	}
	clear(s.up)
	s.spare, s.services = nil, services{}
}

// Locate has an instance's container or pod running, and says where it is.
func (s *Servers) Locate(ctx context.Context, id server.ID) (server.Instance, error) {
	in, err := s.provide(await.Watched(ctx, s.Patience), id)
	if err != nil {
		return server.Instance{}, err
	}
	return in.Instance, nil
}

func (s *Servers) provide(ctx context.Context, id server.ID) (*instance, error) {
	if in := s.up[id]; in != nil && s.alive(in.Home) {
		return in, nil
	}
	kind := catalog.Servers[id.Kind]
	if kind == nil {
		return nil, fmt.Errorf("this dnslab has no server %q", id.Kind)
	}
	provide := s.provideContainer
	if kind.InPod() {
		provide = s.providePod
	}
	located, home, err := provide(ctx, id)
	if err != nil {
		return nil, err
	}
	located.Machine, located.Home = home.Machine, home
	// An earlier command may have left a server running in it.
	s.up[id] = &instance{Running: server.Running{Instance: located, Agents: []*agent.Agent{home}}}
	return s.up[id], nil
}

// Start has an instance running as launched, and ready. Unless fresh is set, it leaves alone one that already is.
func (s *Servers) Start(ctx context.Context, id server.ID, launch server.Launch, fresh bool) (server.Running, error) {
	ctx = await.Watched(ctx, s.Patience)
	if edit, edited := dnslab.Edited["kind/Corefile"]; edited && s.Unsealed && id.Kind == CoreDNS.Kind {
		return server.Running{}, fmt.Errorf("%w, and your %s could send queries outside: undo that edit, or %s",
			ErrUnsealed, edit.Path, SealedInstead)
	}
	if fresh && !launch.MidTrial {
		if err := s.clearSockets(ctx, id, launch.Config.Recursive); err != nil {
			return server.Running{}, err
		}
	}
	in, err := s.provide(ctx, id)
	if err != nil {
		return server.Running{}, err
	}
	text, err := json.Marshal(launch)
	if err != nil {
		return server.Running{}, err
	}
	wanted := fmt.Sprintf("%x", sha256.Sum256(text))
	running, err := s.stillRuns(ctx, in)
	if err == nil {
		err = s.setServices(ctx, id, launch.Config.Services)
	}
	fresh = fresh || in.launched != wanted || !running
	if err == nil && fresh {
		in.launched, in.Launch = "", launch
		err = s.restart(ctx, in)
	}
	if err == nil {
		err = s.settleClusterDNS(ctx, in, fresh)
	}
	if err == nil && fresh {
		err = s.deploy(ctx, in)
	}
	if err != nil {
		return server.Running{}, err
	}
	in.launched = wanted
	return in.running(), s.pin(ctx, in, launch.CPUs)
}

func (s *Servers) stillRuns(ctx context.Context, in *instance) (bool, error) {
	for _, a := range in.Agents {
		if !s.alive(a) {
			return false, nil
		}
		if status, err := a.Status(ctx); err != nil || status.Exit != "" {
			return false, err
		}
	}
	return true, nil
}

// restart starts the server wherever its configuration has it run, and stops it wherever else it ran.
func (s *Servers) restart(ctx context.Context, in *instance) error {
	all, err := s.replicas(ctx, in)
	if err == nil && in.Config.Image+in.Config.LabImage != "" {
		all[0], err = s.inImage(ctx, in)
	}
	if err == nil {
		err = s.stop(ctx, in, all...)
	}
	if err == nil && in.Config.Enclosure != nil {
		err = s.enclose(ctx, in, all[0])
	}
	if err != nil {
		return err
	}
	files := map[string][]byte{}
	maps.Copy(files, in.Config.Data)
	for file, text := range in.Config.Files {
		files[file] = []byte(text)
	}
	pair, keyType := s.Certs.Of(in.Config.Key)
	if slices.ContainsFunc(slices.Collect(maps.Keys(in.Kind.Ports)), load.Transport.Encrypted) {
		files["server.crt"], files["server.key"] = pair.Cert, pair.Key
	}
	s.serial++
	in.Agents, in.Serial, in.KeyType = all, s.serial, keyType
	for _, a := range all {
		if err := s.run(ctx, in, a, files); err != nil {
			return err
		}
	}
	return nil
}

// run starts one replica, and waits until it is ready.
func (s *Servers) run(ctx context.Context, in *instance, a *agent.Agent, files map[string][]byte) error {
	for file, data := range files {
		if err := a.Put(ctx, file, bytes.NewReader(data)); err != nil {
			return err
		}
	}
	if err := s.limitCPU(ctx, a, in.Config.CPULimit); err != nil {
		return err
	}
	process := agent.Process{Command: in.Config.Command, Env: in.Config.Env, Folder: in.Config.Folder, CPUs: in.CPUs}
	if e := in.Config.Enclosure; e != nil && e.Kubernetes {
		process.Env = slices.Concat(process.Env, []string{"KUBERNETES_SERVICE_HOST=10.96.0.1", "KUBERNETES_SERVICE_PORT=443"})
	}
	if err := a.Start(ctx, process); err != nil {
		return fmt.Errorf("%s %w: %w", in.Name(), ErrRejected, err)
	}
	return awaitReady(ctx, in.Running, a)
}

// stop ends an instance's server, but for the replicas in some agents.
func (s *Servers) stop(ctx context.Context, in *instance, but ...*agent.Agent) error {
	in.launched = ""
	for _, a := range in.Agents {
		if s.alive(a) && !slices.Contains(but, a) {
			if err := a.Stop(ctx); err != nil {
				return err
			}
		}
	}
	return nil
}

package instance

import (
	"bytes"
	"context"
	"errors"
	"maps"
	"math/bits"
	"net/netip"
	"slices"
	"time"

	"github.com/moby/moby/api/types/container"
	"github.com/moby/moby/client"
	"github.com/samber/lo"
	"golang.org/x/sync/errgroup"

	"dnslab/internal/agent"
	"dnslab/internal/agent/delay"
	"dnslab/internal/lab/runner"
	"dnslab/internal/plan"
	"dnslab/internal/server"
	"dnslab/internal/x/await"
)

// Fault gets ready to inflict one, and returns what does so and undoes it. That may run beside any other call.
func (s *Servers) Fault(ctx context.Context, r server.Running, f plan.Fault) (server.Inflict, error) {
	blow := agent.Blow{For: f.For.Std(), Signal: map[string]string{
		plan.Freeze: "SIGSTOP", plan.Stop: "SIGTERM", plan.Restart: "SIGTERM", plan.Kill: "SIGKILL", plan.Reload: r.Kind.Reload.Signal,
	}[f.Do]}
	if f.OnLeg() {
		routers, to, err := s.leg(ctx, r)
		blow.Leg = &delay.Config{
			RTT: f.Delay.Std(), Loss: float64(f.Share), To: to, From: []netip.Prefix{netip.PrefixFrom(netip.IPv4Unspecified(), 0)},
			Ports: lo.Uniq(slices.Collect(maps.Values(r.Kind.Ports))), CPUs: s.spare[r.Machine.ID],
		}
		return func(ctx context.Context) (agent.Span, error) { return strikeEach(ctx, routers, blow, nil) }, err
	}
	if deployed := s.up[r.ID].stock; deployed != nil {
		return func(ctx context.Context) (agent.Span, error) { return deployed.inflict(ctx, f, blow) }, nil
	}
	struck := chosen(r.Agents, f.Replica)
	var back func(context.Context, *agent.Agent) error
	var err error
	if f.EndsProcess() {
		back = func(ctx context.Context, a *agent.Agent) error { return awaitReady(ctx, r, a) }
	} else if f.Do == plan.Reload {
		back, err = readyReload(ctx, r, struck)
	}
	return func(ctx context.Context) (agent.Span, error) { return strikeEach(ctx, struck, blow, back) }, err
}

// readyReload writes the zones again, or a server would not read them. It returns what waits for the reload's end.
func readyReload(ctx context.Context, r server.Running, agents []*agent.Agent) (func(context.Context, *agent.Agent) error, error) {
	for _, a := range agents {
		for name, data := range r.Config.Data {
			if err := a.Put(ctx, name, bytes.NewReader(data)); err != nil {
				return nil, err
			}
		}
	}
	return func(ctx context.Context, a *agent.Agent) error {
		return await.Until(ctx, r.Name()+" to reload", time.Minute, func(ctx context.Context) error {
			log, err := a.Get(ctx, "file://"+agent.Log)
			begun := bytes.LastIndex(log, []byte(r.Kind.Reload.Begins))
			if err == nil && (begun < 0 || !bytes.Contains(log[begun:], []byte(r.Kind.Reload.Ends))) {
				return errors.New("its log does not say that it has")
			}
			return await.Final(err)
		})
	}, nil
}

// chosen returns one replica, counting from 1, or with zero all.
func chosen[T any](replicas []T, number int) []T {
	if number == 0 {
		return replicas
	}
	return lo.Subset(replicas, number-1, 1)
}

// strikeEach has some agents deal a blow at once. If there is a back, the blow lasts until that has returned.
func strikeEach(
	ctx context.Context, agents []*agent.Agent, blow agent.Blow, back func(context.Context, *agent.Agent) error,
) (agent.Span, error) {
	spans := make([]agent.Span, len(agents))
	var striking errgroup.Group
	for i, a := range agents {
		striking.Go(func() (err error) {
			if spans[i], err = a.Strike(ctx, blow); err == nil && back != nil {
				err = back(ctx, a)
				spans[i].To = time.Now()
			}
			return err
		})
	}
	err := striking.Wait()
	return agent.Cover(spans), err
}

// leg returns the agents that every packet to a server passes, and the addresses that it has there.
func (s *Servers) leg(ctx context.Context, r server.Running) ([]*agent.Agent, netip.Prefix, error) {
	to := netip.PrefixFrom(r.Direct.Host, 32-bits.Len(uint(max(1, r.Kind.Addresses)-1)))
	if r.Kind.InPod() && s.cluster() != nil {
		// A Service's address is gone once a packet has left its node.
		nodes, err := s.nodes(ctx)
		return nodes, to, err
	} else if r.Kind.InPod() {
		return []*agent.Agent{r.Home.Router}, to, nil
	}
	// A container of its own, so that the server's never has the privilege.
	name := r.Home.Name() + "-leg"
	if s.byRole[role{container: name}] == nil {
		image, err := s.build(ctx, s.Store, Gateway)
		if err == nil {
			err = runner.Hold(ctx, s.Engine, s.Program, client.ContainerCreateOptions{
				Name:   name,
				Config: &container.Config{Image: image, Labels: map[string]string{sharesLabel: r.Home.Name()}},
				HostConfig: &container.HostConfig{
					NetworkMode: container.NetworkMode("container:" + r.Home.Name()), CapAdd: []string{"NET_ADMIN", "NET_RAW", "SYS_NICE"},
				},
			})
		}
		if err != nil {
			return nil, to, err
		}
	}
	keeper, err := s.bare(ctx, runner.OnEngine(s.Engine, name), "")
	return []*agent.Agent{keeper}, to, err
}

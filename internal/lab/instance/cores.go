package instance

import (
	"context"
	"fmt"
	"maps"
	"slices"
	"strconv"
	"strings"

	"github.com/moby/moby/api/types/container"
	"github.com/moby/moby/client"

	"dnslab/internal/agent"
)

// Monitoring names the Compose services that are no servers, and have no agent.
var Monitoring = []string{"bind-exporter", "node-exporter", "prometheus", "grafana"}

// Confine moves Kubernetes, the monitoring and every server to their machine's spare cores, given by
// the machine's id. Start then moves the servers that a trial needs to theirs.
func (s *Servers) Confine(ctx context.Context, spare map[string][]int) error {
	moved := !maps.EqualFunc(s.spare, spare, slices.Equal)
	s.spare = spare
	for _, in := range s.up {
		if err := s.pin(ctx, in, nil); err != nil {
			return err
		}
	}
	if !moved {
		return nil
	}
	nodes, err := s.nodes(ctx)
	if err != nil {
		return err
	}
	for _, node := range nodes {
		if cpus := spare[node.Machine.ID]; cpus != nil {
			if err := node.PinAll(ctx, cpus); err != nil {
				return err
			}
		}
	}
	var list []string
	for _, cpu := range spare[s.machine.ID] {
		list = append(list, strconv.Itoa(cpu))
	}
	update := client.ContainerUpdateOptions{Resources: &container.Resources{CpusetCpus: strings.Join(list, ",")}}
	for _, service := range Monitoring {
		// A measurement does not depend on the monitoring. If it does take the server's cores, the samples show that.
		_, _ = s.Engine.ContainerUpdate(ctx, Container(service, 0), update)
	}
	return nil
}

// pin has an instance's agents on the spare cores, and its server on the given ones, or with none on those too.
func (s *Servers) pin(ctx context.Context, in *instance, cpus []int) error {
	for _, a := range in.Agents {
		pinning := agent.Pinning{Agent: s.spare[a.Machine.ID], Server: cpus}
		if pinning.Agent == nil {
			pinning.Agent = cpus
		} else if cpus == nil {
			pinning.Server = pinning.Agent
		}
		if pinning.Agent == nil || !s.alive(a) {
			continue
		}
		if err := a.Pin(ctx, pinning); err != nil {
			return err
		}
	}
	return nil
}

// limitCPU sets even no limit the first time, so that one left by an interrupted command is lifted.
func (s *Servers) limitCPU(ctx context.Context, a *agent.Agent, cores float64) error {
	limit := s.containers[a].LimitCPU
	if limit == nil && cores > 0 {
		return fmt.Errorf("this runner cannot limit the CPU time of %s", a.Name())
	}
	if now, known := s.cpuLimits[a]; limit == nil || known && now == cores {
		return nil
	}
	err := limit(ctx, cores)
	if err == nil {
		s.cpuLimits[a] = cores
	}
	return err
}

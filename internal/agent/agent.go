package agent

import (
	"context"

	"dnslab/internal/record"
)

// Agent is a client, with what the lab knows of its surroundings.
type Agent struct {
	*Client
	// Machine is the machine under it.
	Machine Machine
	// Router is the agent whose connection tracking table its traffic passes through, and Meter the one
	// that reads its machine's energy. Either may be nil.
	Router, Meter *Agent
}

// Probe reads the container's resources, with those of its router and its meter.
func (a *Agent) Probe(ctx context.Context, request Probe) (record.Sample, error) {
	sample, err := a.Client.Probe(ctx, request)
	if err == nil && a.Meter != nil {
		sample.Joules, err = a.Meter.Joules(ctx)
	}
	if err != nil || a.Router == nil {
		return sample, err
	}
	table, err := call[Conntrack](ctx, a.Router.Client, "Conntrack", None{}, callLimit)
	sample.Conntrack, sample.ConntrackMax = table.Count, table.Max
	return sample, err
}

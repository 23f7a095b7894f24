// Package echo runs a server that only sends each query back. What an answer costs it is the floor
// under every other server's cost.
package echo

import (
	"context"
	"fmt"

	"dnslab/internal/agent"
	"dnslab/internal/load"
	"dnslab/internal/record/counter"
	"dnslab/internal/server"
	"dnslab/internal/server/echo/reflector"
)

// Kind is the echo. The agent is its program, so it takes the image that every lab has.
var Kind = &server.Kind{
	Name: "echo", Image: "bind", AnyAddress: true,
	Ports:    map[load.Transport]int{load.UDP: reflector.Port, load.TCP: reflector.Port},
	Defaults: defaults, Counters: counters,
	Idle:  server.IdleRule{Stock: server.DefaultIdle.IdleTimeout.Std(), Setting: "idle_timeout: %ds"},
	Limit: "the limit on open files",
}

// Settings are the keys under servers.echo in a study. The zone only chooses the names that a load asks.
type Settings struct {
	server.ZoneSettings
	server.IdleSettings
	server.CPUSettings
}

func defaults() server.Settings { return &Settings{IdleSettings: server.DefaultIdle} }

// Render implements server.Settings.
func (s *Settings) Render(env server.Env) (server.Config, error) {
	return server.Config{
		Command:        []string{agent.Path, "echo", fmt.Sprint(s.IdleSeconds(), "s")},
		VersionCommand: []string{"echo", "part of dnslab"},
		ReadyZone:      env.Zone.Origin,
	}, nil
}

func counters(ctx context.Context, get server.Get) (counter.Values, error) {
	body, err := get(ctx, "http://"+reflector.StatusAddress)
	if err != nil {
		return nil, err
	}
	c := counter.Values{}
	err = c.Rename(server.Assignments(body), map[string]string{"udp": counter.QueriesUDP, "tcp": counter.QueriesTCP})
	c[counter.Queries] = c[counter.QueriesUDP] + c[counter.QueriesTCP]
	return c, err
}

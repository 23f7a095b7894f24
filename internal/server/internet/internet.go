// Package internet runs a miniature signed Internet as the end of a resolver's path.
package internet

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"net/netip"
	"os"
	"sync"
	"time"

	"dnslab/internal/agent"
	"dnslab/internal/load"
	"dnslab/internal/record/counter"
	"dnslab/internal/server"
	"dnslab/internal/server/internet/hierarchy"
	"dnslab/internal/workload/zone"
)

// Server implements server.Server.
type Server struct{}

// Ports implements server.Server.
func (Server) Ports() map[load.Transport]int {
	return map[load.Transport]int{load.UDP: 53, load.TCP: 53}
}

// Upstream implements server.Server.
func (Server) Upstream(json.RawMessage) string { return "" }

// rootKey is new in each run of dnslab, and never stored.
var rootKey = sync.OnceValues(hierarchy.NewRootKey)

// made is a layout, in the forms that each trial asks for again.
type made struct {
	encoded, queries []byte
	notes            []string
	readyWithin      time.Duration
}

type source struct {
	hierarchy.Options
	capture  string
	modified time.Time
}

// layouts holds a *made for each source.
var layouts sync.Map

func (s *Settings) layout() (*made, error) {
	if err := s.Validate(); err != nil {
		return nil, err
	}
	from := source{Options: s.options(), capture: string(s.Capture)}
	if info, err := os.Stat(from.capture); err == nil {
		from.modified = info.ModTime()
	}
	if m, ok := layouts.Load(from); ok {
		return m.(*made), nil
	}
	var l *hierarchy.Layout
	var err error
	if from.capture == "" {
		l = hierarchy.Generate(from.Options)
	} else if l, err = hierarchy.FromCapture(context.Background(), from.capture, from.Options); err != nil {
		return nil, err
	}
	m := &made{queries: l.Queries, notes: l.Notes, readyWithin: l.ReadyWithin()}
	if m.encoded, err = l.Encode(); err == nil {
		layouts.Store(from, m)
	}
	return m, err
}

// Zone implements server.Authority.
func (s Server) Zone(settings json.RawMessage) (zone.Zone, error) {
	values, err := server.Decode[Settings](s, settings)
	if err != nil {
		return zone.Zone{}, err
	}
	m, err := values.layout()
	if err != nil {
		return zone.Zone{}, err
	}
	var cached []byte
	for i := range hierarchy.CachedNames {
		cached = fmt.Appendf(cached, "host-%d.%s A\n", i+1, hierarchy.SignedZone)
	}
	root, err := rootKey()
	return zone.Zone{
		Origin: hierarchy.Origin, Queries: m.queries, Anchor: root.Anchor, Notes: m.notes, Private: values.Capture != "",
		Lists: map[string][]byte{
			"cached": cached,
			"fresh":  []byte(hierarchy.FreshZone + " A\n"),
			"nsec3":  []byte(hierarchy.NSEC3Zone + " A\n"),
			"online": []byte(hierarchy.OnlineZone + " A\n"),
		},
		Proofs: []zone.Proof{
			{Name: "www." + hierarchy.SignedZone, Signed: true},
			{Name: "www." + hierarchy.UnsignedZone},
			{Name: "www." + hierarchy.BrokenZone, Signed: true, Broken: true},
		},
	}, err
}

// Render implements server.Server.
func (s Server) Render(settings json.RawMessage, env server.Env) (server.Config, error) {
	values, err := server.Decode[Settings](s, settings)
	if err != nil {
		return server.Config{}, err
	}
	m, err := values.layout()
	if err != nil {
		return server.Config{}, err
	}
	first, err := netip.ParseAddr(env.Addresses["internet"])
	if err != nil {
		return server.Config{}, fmt.Errorf("the lab has no address for the Internet: %w", err)
	}
	root, err := rootKey()
	key, keyErr := json.Marshal(root)
	link, linkErr := json.MarshalIndent(hierarchy.Link{First: first, Delay: values.Delay, Loss: float64(values.Loss), FullAnswers: values.FullAnswers}, "", "  ")
	return server.Config{
		Files:          map[string]string{hierarchy.LinkFile: string(link) + "\n"},
		Data:           map[string][]byte{hierarchy.LayoutFile: m.encoded, hierarchy.RootKeyFile: key},
		Command:        []string{agent.Path, "internet"},
		VersionCommand: []string{"sh", "-c", `echo "$(knotd --version), $(pdns_server --version 2>&1 | grep -o 'PowerDNS Authoritative Server [0-9.]*')"`},
		ReadyZone:      ".",
		ReadyWithin:    m.readyWithin,
		Followed:       true,
		Traced:         values.Trace,
	}, errors.Join(err, keyErr, linkErr)
}

// Counters implements server.Server.
func (Server) Counters(ctx context.Context, get server.Get) (counter.Values, error) {
	body, err := get(ctx, "http://"+hierarchy.StatusAddress+"/counters")
	if err != nil {
		return nil, err
	}
	var counters counter.Values
	if err := json.Unmarshal(body, &counters); err != nil {
		return nil, fmt.Errorf("reading the Internet's counters: %w", err)
	}
	return counters, nil
}

// Trace implements server.Tracer, with an internet.Trace.
func (Server) Trace(ctx context.Context, get server.Get) (json.RawMessage, error) {
	return get(ctx, "http://"+hierarchy.StatusAddress+"/trace")
}

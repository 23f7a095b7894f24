// Package internet runs a miniature signed Internet as the end of a resolver's path.
package internet

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"sync"
	"time"

	"dnslab/internal/agent"
	"dnslab/internal/load"
	"dnslab/internal/record/counter"
	"dnslab/internal/server"
	"dnslab/internal/server/internet/hierarchy"
	"dnslab/internal/server/knot"
	"dnslab/internal/workload/zone"
)

// Kind is the miniature Internet.
var Kind = &server.Kind{
	Name: "internet", Image: "authorities", Addresses: 64,
	Ports:    map[load.Transport]int{load.UDP: 53, load.TCP: 53},
	Defaults: defaults, Counters: counters, Trace: trace,
	Idle: knot.Kind.Idle,
}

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

// Load implements server.Authority.
func (s *Settings) Load() (zone.Zone, error) {
	m, err := s.layout()
	if err != nil {
		return zone.Zone{}, err
	}
	var cached []byte
	for i := range hierarchy.CachedNames {
		cached = fmt.Appendf(cached, "host-%d.%s A\n", i+1, hierarchy.SignedZone)
	}
	root, err := rootKey()
	return zone.Zone{
		Origin: hierarchy.Origin, Queries: m.queries, Anchor: root.Anchor, Notes: m.notes, Private: s.Capture != "",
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

// Render implements server.Settings.
func (s *Settings) Render(env server.Env) (server.Config, error) {
	m, err := s.layout()
	if err != nil {
		return server.Config{}, err
	}
	root, err := rootKey()
	key, keyErr := json.Marshal(root)
	link, linkErr := json.MarshalIndent(hierarchy.Link{First: env.Address, Delay: s.Delay, Loss: float64(s.Loss), FullAnswers: s.FullAnswers}, "", "  ")
	return server.Config{
		Files:          map[string]string{hierarchy.LinkFile: string(link) + "\n"},
		Data:           map[string][]byte{hierarchy.LayoutFile: m.encoded, hierarchy.RootKeyFile: key},
		Command:        []string{agent.Path, "internet"},
		VersionCommand: []string{"sh", "-c", `echo "$(knotd --version), $(pdns_server --version 2>&1 | grep -o 'PowerDNS Authoritative Server [0-9.]*')"`},
		ReadyZone:      ".",
		ReadyWithin:    m.readyWithin,
		Followed:       true,
		Traced:         s.Trace,
	}, errors.Join(err, keyErr, linkErr)
}

func counters(ctx context.Context, get server.Get) (counter.Values, error) {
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

func trace(ctx context.Context, get server.Get) (json.RawMessage, error) {
	return get(ctx, "http://"+hierarchy.StatusAddress+"/trace")
}

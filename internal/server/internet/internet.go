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
	"dnslab/internal/unit"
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

// Settings are the keys under servers.internet in a study.
type Settings struct {
	Seed         int           `json:"seed" jsonschema:"minimum=0,maximum=1000000000" jsonschema_description:"Decides the names, the TTLs and which zones are signed. Keys are new in every run."`
	EachRound    bool          `json:"each_round,omitempty" jsonschema_description:"Make a new Internet in each round, so that intervals cover that choice too."`
	Zones        int           `json:"zones" jsonschema:"minimum=1,maximum=10000" jsonschema_description:"The number of second-level zones."`
	Signed       unit.Share    `json:"signed" jsonschema_description:"The share of those zones that is signed."`
	PopularFirst bool          `json:"popular_first" jsonschema_description:"Sign the most popular zones, in place of a random choice."`
	Algorithm    string        `json:"algorithm" jsonschema:"enum=rsa1024,enum=rsa2048,enum=p256,enum=p384,enum=ed25519,enum=ed448" jsonschema_description:"Signs everything below the root, which has RSA-2048."`
	Denial       string        `json:"denial" jsonschema:"enum=nsec,enum=nsec3" jsonschema_description:"How the zones below the root prove that something does not exist."`
	TTLMin       unit.Duration `json:"ttl_min" jsonschema_description:"The shortest TTL. TTLs are spread evenly on a logarithmic scale."`
	TTLMax       unit.Duration `json:"ttl_max" jsonschema_description:"The longest TTL, which the zones' NS and DNSKEY records have."`
	CNAME        unit.Share    `json:"cname" jsonschema_description:"The share of host names that start a chain of one to three CNAMEs."`
	Large        unit.Share    `json:"large" jsonschema_description:"The share of zones with a TXT answer that needs TCP."`
	Delay        unit.Duration `json:"delay" jsonschema_description:"The round trip between a resolver and each authoritative server."`
	Loss         unit.Share    `json:"loss" jsonschema_description:"The share of queries that is lost on that way. Over TCP they come late."`
	FullAnswers  bool          `json:"full_answers" jsonschema_description:"Add the zone's NS record and its addresses to answers, as BIND does as an authority."`
	Capture      unit.File     `json:"capture,omitempty" jsonschema_description:"Your capture, whose names, zones and TTLs take the place of zones, cname and large."`
	Trace        bool          `json:"trace" jsonschema_description:"Store the number of queries for each zone, by its rank."`
}

func defaults() server.Settings {
	return &Settings{
		Seed: 1, Zones: 1000, Signed: 0.1, Algorithm: "p256", Denial: "nsec3",
		TTLMin: unit.Duration(time.Minute), TTLMax: unit.Duration(24 * time.Hour), CNAME: 0.25, Large: 0.01,
	}
}

// Validate says what is wrong between settings that are each valid.
func (s *Settings) Validate() error {
	if s.TTLMin.Std() < time.Second || s.TTLMax < s.TTLMin || s.TTLMax.Std() > 7*24*time.Hour {
		return fmt.Errorf("the Internet's TTLs run from %v to %v: set ttl_min to 1s or more, and ttl_max between that and 168h", s.TTLMin, s.TTLMax)
	}
	return nil
}

// Vary implements server.Varied.
func (s *Settings) Vary(seed uint64) {
	if s.EachRound {
		s.Seed += int(seed % 1e9)
	}
}

func (s *Settings) options() hierarchy.Options {
	return hierarchy.Options{
		Seed: uint64(s.Seed), Zones: s.Zones, Signed: float64(s.Signed), CNAME: float64(s.CNAME), Large: float64(s.Large),
		PopularFirst: s.PopularFirst, Algorithm: s.Algorithm, NSEC3: s.Denial == "nsec3",
		MinTTL: uint32(s.TTLMin.Std().Seconds()), MaxTTL: uint32(s.TTLMax.Std().Seconds()),
	}
}

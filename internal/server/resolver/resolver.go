// Package resolver holds what BIND, Unbound and Knot Resolver share as resolvers.
package resolver

import (
	"context"
	"encoding/binary"
	"errors"
	"fmt"

	"github.com/miekg/dns"

	"dnslab/internal/agent"
	"dnslab/internal/load"
	"dnslab/internal/record/counter"
	"dnslab/internal/server"
)

// ReadyZone is answered by every resolver itself (RFC 6303), so asking for it leaves a cache cold.
const ReadyZone = "127.in-addr.arpa"

// countFile is where images/resolvers/verifications.c keeps its count.
const countFile = "verifications"

// Settings are the keys that every resolver has.
type Settings struct {
	Upstream string `json:"upstream" jsonschema:"enum=bind,enum=internet" jsonschema_description:"Forward the zone under test to bind, or resolve from the root of the miniature Internet."`
	DNSSEC   *bool  `json:"validate,omitempty" jsonschema_description:"Check DNSSEC signatures. It needs upstream: internet, and is then the default."`
	server.KeySettings
	server.IdleSettings
	server.CPUSettings
	CacheMB            int  `json:"cache_mb" jsonschema:"minimum=8,maximum=1000000" jsonschema_description:"The size of all its caches together, in MiB."`
	Prefetch           bool `json:"prefetch" jsonschema_description:"Refresh a record that is asked for shortly before it expires."`
	AggressiveNSEC     bool `json:"aggressive_nsec" jsonschema_description:"Answer from cached proofs of non-existence (RFC 8198)."`
	CountVerifications bool `json:"count_verifications" jsonschema_description:"Count its calls into the crypto library to verify a signature."`
	RateLimit          int  `json:"rate_limit,omitempty" jsonschema:"minimum=0,maximum=1000000" jsonschema_description:"A limit on upstream queries for each zone: at once in BIND (fetches-per-zone), per second in Unbound (ratelimit). Knot Resolver has none."`

	// Lab is set by Fill.
	Lab `json:"-"`
}

// Defaults returns the shared settings at their defaults.
func Defaults() Settings {
	return Settings{Upstream: "bind", KeySettings: server.DefaultKey, IdleSettings: server.DefaultIdle, CacheMB: 256, AggressiveNSEC: true}
}

// Recursive says whether it resolves from the root.
func (s Settings) Recursive() bool { return s.Upstream == "internet" }

// Validates says whether it checks signatures.
func (s Settings) Validates() bool { return s.Recursive() && (s.DNSSEC == nil || *s.DNSSEC) }

// Validate says what is wrong between settings that are each valid.
func (s Settings) Validate() error {
	if s.DNSSEC != nil && *s.DNSSEC && !s.Recursive() {
		return errors.New("bind's zone has no chain of trust to validate: set upstream: internet, or remove validate")
	}
	return nil
}

// Next implements server.Forwarder.
func (s Settings) Next() string { return s.Upstream }

// Ports are those of every resolver.
var Ports = map[load.Transport]int{load.UDP: 53, load.TCP: 53, load.DoT: 853, load.DoH: 443}

// Lab is what a resolver's configuration needs to know of the lab.
type Lab struct {
	Dir, Origin, UpstreamAddress string
	Cores                        int
	// Anchor is the root's DS record, if the resolver validates.
	Anchor *dns.DS
}

// Fill fills in a resolver's files from the settings that embed s, and adds all to the configuration but
// its commands.
func (s *Settings) Fill(env server.Env, whole server.Settings, names ...string) (server.Config, error) {
	s.Lab = Lab{Dir: agent.Dir, Origin: env.Zone.Origin, UpstreamAddress: env.Upstream.Host.String(), Cores: env.Cores}
	if s.Validates() {
		record, _ := dns.NewRR(env.Zone.Anchor)
		s.Anchor, _ = record.(*dns.DS)
		if s.Anchor == nil {
			return server.Config{}, fmt.Errorf("the root's trust anchor %q is not a DS record", env.Zone.Anchor)
		}
	}
	files, err := server.Fill(whole, names...)
	if err != nil {
		return server.Config{}, err
	}
	// Without hints a resolver falls back on the real root servers. Nothing listens at this address.
	root := "127.0.0.99"
	if s.Recursive() {
		root = s.UpstreamAddress
	}
	files["root.hints"] = ". 3600000 IN NS a.root.\na.root. 3600000 IN A " + root + "\n"
	config := server.Config{
		Files: files,
		// An earlier server's count must not be read as this one's.
		Data:      map[string][]byte{countFile: []byte(notCounted)},
		ReadyZone: ReadyZone, Key: s.Key, Followed: true, Recursive: s.Recursive(), Validates: s.Validates(),
	}
	if s.CountVerifications {
		config.Data[countFile] = make([]byte, 8)
		config.Env = []string{"LD_PRELOAD=/usr/local/lib/verifications.so", "DNSLAB_VERIFICATIONS=" + agent.Dir + "/" + countFile}
	}
	return config, nil
}

const notCounted = "count_verifications is off\n"

// AddVerifications adds counter.Verifications to a resolver's counters, if they are counted.
func AddVerifications(ctx context.Context, get server.Get, c counter.Values) error {
	count, err := get(ctx, "file://"+agent.Dir+"/"+countFile)
	switch {
	case err != nil:
		return fmt.Errorf("reading the count of verifications: %w", err)
	case len(count) == 8:
		c[counter.Verifications] = float64(binary.LittleEndian.Uint64(count))
	case string(count) != notCounted:
		return fmt.Errorf("the count of verifications has %d bytes, not 8", len(count))
	}
	return nil
}

package main

import (
	"crypto/x509"
	"errors"
	"fmt"
	"math"
	"math/rand/v2"
	"net/netip"
	"os"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"

	"dnslab/internal/catalog"
	"dnslab/internal/load"
	"dnslab/internal/unit"
	"dnslab/internal/x/check"
)

// loadFlags are the flags of "dnslab load". Most are fields of the spec as they stand.
type loadFlags struct {
	spec            load.Spec
	replay          load.Replay
	synthetic       load.Synthetic
	phases          []string
	part            string
	mix             map[string]string
	ports           map[string]int
	allow           string
	replaying, json bool
}

func (l *loadFlags) register(cmd *cobra.Command) {
	f, s := cmd.Flags(), &l.spec
	f.SortFlags = false
	s.Duration, s.Timeout = unit.Duration(10*time.Second), load.DefaultTimeout

	f.StringVar(&s.Server, "server", "", "the server, as `ADDR:PORT`")
	f.StringVar(&s.Queries, "queries", "", "a query list, a capture or a log `FILE`, or - for standard input")
	f.StringVar((*string)(&s.Transport), "transport", "udp", fmt.Sprint("one of ", load.Transports))
	f.StringVar(&s.Engine, "engine", load.DefaultEngine, fmt.Sprint("one of ", engineNames()))
	f.Var(&s.Rate, "rate", "queries a second, as in 500 or 20k (default: a closed loop)")
	f.StringVar(&s.Arrivals, "arrivals", "", "under a rate: constant (the default) or poisson")
	f.IntVar(&s.Connections, "connections", 0, "connections, or sockets over UDP (default: one a thread)")
	f.IntVar(&s.InFlight, "in-flight", 0, "most queries outstanding (default: 100, and no cap under a rate)")
	f.IntVar(&s.Threads, "threads", 0, "sending threads (default 1)")
	f.Var(&s.Duration, "duration", "how long to measure; a replay runs to its end unless this is given")
	f.Var(&s.Warmup, "warmup", "load before the measurement, on the same connections")
	f.Var(&s.Timeout, "timeout", "how long a query waits before it is lost")
	f.StringVar(&l.allow, "allow", "",
		"repeat the `ADDR` of a server that is not on loopback, or that recurses or forwards, to say that it is yours")
	f.BoolVar(&l.json, "json", false, "print the result as JSON, and no progress")

	f.IntVar(&s.EDNSSize, "edns-size", 0, "advertised UDP size (default: as recorded, or no EDNS)")
	for _, part := range []struct {
		set         **bool
		name, usage string
	}{{&s.DNSSEC, "dnssec", "set the DO bit"}, {&s.RD, "rd", "set the RD bit"}, {&s.CD, "cd", "set the CD bit"}, {&s.Cookies, "cookies", "send cookies"}} {
		f.BoolFunc(part.name, part.usage+", or with =false not (default: as recorded)", func(text string) error {
			on, err := strconv.ParseBool(text)
			*part.set = &on
			return err
		})
	}
	f.StringVar(&s.Subnet, "subnet", "", "client subnet of every query, as in 192.0.2.0/24, or none (default: as recorded)")
	f.BoolVar(&s.RandomLabel, "random-label", false, "put a new random label in front of each name, so that no cache has it")
	f.Uint64Var(&s.Seed, "seed", 0, "seed for arrivals, a replay's clients and random labels (default 0, or a new one for random labels)")
	f.StringArrayVar(&l.phases, "phase", nil, "tally the queries due in `NAME=FROM-TO` apart, as in first=0s-2s; may be repeated")

	f.StringVar(&s.CAFile, "ca", "", "PEM `FILE` of the authorities to trust (default: the system's)")
	f.StringVar(&s.ServerName, "tls-name", "", "`NAME` that the certificate must have (default: the address)")
	f.BoolVar(&s.Insecure, "insecure", false, "do not verify the certificate")
	f.StringVar(&s.KeyExchange, "key-exchange", "",
		fmt.Sprint("one of ", load.KeyExchanges, " (default: x25519, or else a NIST curve)"))
	f.BoolVar(&s.Resume, "resume", false, "resume TLS sessions")
	f.StringVar(&s.Method, "method", "", "DoH method: POST (the default) or GET")
	f.StringVar(&s.Path, "path", "", "DoH path or URI template (default "+load.DefaultPath+")")
	f.BoolVar(&s.HTTP1, "http1", false, "send DoH over HTTP/1.1, and not HTTP/2")
	f.BoolVar(&s.PlainHTTP, "plain-http", false, "send DoH without TLS, as a proxy does")

	f.IntVar(&s.Batch, "batch", 0, "in a closed loop, queries sent on a connection together")
	f.IntVar(&s.Pipeline, "pipeline", 0, "most queries outstanding on one connection")
	f.IntVar(&s.QueriesPerConnection, "queries-per-connection", 0, "reconnect after this many queries")
	f.Var(&s.Lifetime, "lifetime", "reconnect after this long")
	f.Var(&s.IdleTimeout, "idle-timeout", "close a connection that has been idle this long")
	f.BoolVar(&s.Stub, "stub", false, "ask as glibc does: from a new port each time, and again after half of --timeout (default 10s)")
	f.BoolVar(&s.HoldIdle, "hold-idle", false, "send one query on each connection, and keep it open")
	f.Var(&s.ReconnectAt, "reconnect-at", "reopen every connection at once, this long after the start")

	f.BoolVar(&l.replaying, "replay", false, "take timing, clients and, with no --transport, transports from the capture or log")
	f.TextVar(&s.Sources, "sources", netip.Prefix{}, "give each client an address from this `RANGE` of the machine's own, as in 127.64.0.0/10")
	f.Float64Var(&l.replay.Speed, "speed", 1, "replay this many times as fast")
	f.Var(&l.replay.MaxGap, "max-gap", "shorten a replay's longer silences to this")
	f.StringToStringVar(&l.mix, "mix", nil, "`WEIGHTS` of a replay's transports, as in udp=80,dot=20")
	f.StringToIntVar(&l.ports, "ports", nil, "`PORTS` of a replay's transports, as in dot=853")
	f.IntVar(&l.replay.OneIn, "one-in", 0, "keep one of a replay's clients in this many")
	f.StringVar(&l.part, "part", "", "send part `K/N` of a replay's clients, beside other generators")

	f.Var(&l.synthetic.Rate, "synthetic", "replay made-up clients at this rate, asking for the file's first questions most often")
	f.IntVar(&l.synthetic.Clients, "clients", load.DefaultClients, "how many synthetic clients there are")
	f.Float64Var(&l.synthetic.Zipf, "zipf", 1, "the exponent of popularity in synthetic traffic")
	f.Var(&l.synthetic.Swing, "swing", "move the synthetic rate up and down by this share, as in 50%")
	f.Var(&l.synthetic.Period, "period", "how long one swing takes")

	cobra.CheckErr(errors.Join(cmd.MarkFlagRequired("server"), cmd.MarkFlagRequired("queries")))
	cmd.MarkFlagsMutuallyExclusive("ca", "insecure")
	cmd.MarkFlagsMutuallyExclusive("replay", "synthetic")
	cmd.MarkFlagsMutuallyExclusive("rate", "synthetic")
}

// resolve builds the spec, and reports every problem at once. A flag that would have no effect is one:
// --ca without --transport dot would otherwise measure plain UDP.
func (l *loadFlags) resolve(f *pflag.FlagSet) (load.Spec, error) {
	spec := l.spec
	spec.Transport = load.Transport(strings.ToLower(string(spec.Transport)))
	spec.Method = strings.ToUpper(spec.Method)
	var problems check.Problems
	require := problems.Require

	if spec.Stub && !f.Changed("timeout") {
		spec.Timeout = load.StubTimeout
	}
	// With the same labels again, a second load would measure the cache.
	if spec.RandomLabel && !f.Changed("seed") {
		spec.Seed = uint64(rand.Uint32())
	}
	for _, text := range l.phases {
		name, span, _ := strings.Cut(text, "=")
		from, to, _ := strings.Cut(span, "-")
		p := load.Phase{Name: name}
		ok := name != "" && p.From.Set(from) == nil && p.To.Set(to) == nil
		require(ok, "--phase is %q: write it as in first=0s-2s", text)
		if ok {
			spec.Phases = append(spec.Phases, p)
		}
	}
	if l.part != "" {
		k, n, _ := strings.Cut(l.part, "/")
		part, _ := strconv.Atoi(k)
		spec.Parts, _ = strconv.Atoi(n)
		require(part >= 1 && part <= spec.Parts, "--part is %q: write it as in 2/3", l.part)
		spec.Part = max(0, min(part, spec.Parts)-1)
	}
	if l.replaying || f.Changed("synthetic") {
		spec.Replay = &l.replay
		if !l.replaying {
			spec.Replay.Synthetic = &l.synthetic
		} else if !f.Changed("duration") {
			spec.Duration = 0
		}
		spec.Replay.RecordedTransports = l.replaying && len(l.mix) == 0 && !f.Changed("transport")
		spec.Ports = map[load.Transport]int{}
		if len(l.mix) > 0 {
			spec.Replay.Mix = map[load.Transport]float64{}
			for name, text := range l.mix {
				weight, err := strconv.ParseFloat(text, 64)
				require(err == nil, "--mix gives %s the weight %q: write numbers, as in udp=80,dot=20", name, text)
				spec.Replay.Mix[load.Transport(name)] = weight
			}
		}
		for name, port := range l.ports {
			require(l.mix[name] != "" || spec.AsRecorded() && slices.Contains(load.Transports, load.Transport(name)),
				"--ports names %s, which is not in --mix", name)
			require(port > 0 && port <= math.MaxUint16, "--ports gives %s the port %d: it must be from 1 to 65535", name, port)
			spec.Ports[load.Transport(name)] = port
		}
	}

	used := spec.Transports()
	needs := func(has bool, what string, names ...string) {
		for _, name := range names {
			require(has || !f.Changed(name), "--%s needs %s", name, what)
		}
	}
	needs(spec.Replay != nil, "--replay or --synthetic", "speed", "mix", "ports", "one-in", "part", "sources")
	needs(l.replaying, "--replay", "max-gap")
	needs(f.Changed("synthetic"), "--synthetic", "clients", "zipf", "swing", "period")
	needs(f.Changed("swing"), "--swing", "period")
	can := catalog.Can(spec.Engine)
	needs(can.Phases, "--engine native", "phase")
	needs(can.SecureOptions, "--engine native", "key-exchange")
	needs(slices.ContainsFunc(used, spec.Encrypts), "an encrypted --transport, such as dot",
		"ca", "tls-name", "insecure", "resume", "key-exchange")
	needs(slices.Contains(used, load.DoH) || slices.Contains(used, load.DoH3), "--transport doh or doh3", "method", "path")
	needs(slices.Contains(used, load.DoH), "--transport doh", "http1", "plain-http")
	// In a spec zero stands for the default, which is not what somebody who types it means.
	for _, name := range []string{"rate", "connections", "threads", "duration", "timeout", "speed", "one-in", "clients", "zipf", "reconnect-at"} {
		value := f.Lookup(name).Value.String()
		require(!f.Changed(name) || value != "0" && value != "0s", "--%s must be more than zero", name)
	}
	path, err := load.ParsePath(spec.Path)
	require(err == nil, "--path: %w", err)
	// The other engines take a plain path, and add the parameter themselves.
	if err == nil && spec.Path != "" && !can.SecureOptions {
		spec.Path = path.Expand(nil).RequestURI()
	}
	if spec.CAFile != "" {
		pem, err := os.ReadFile(spec.CAFile)
		require(err == nil, "reading --ca: %w", err)
		require(err != nil || x509.NewCertPool().AppendCertsFromPEM(pem), "--ca %s holds no certificate in PEM form", spec.CAFile)
	}
	// What a stall held back must not reach somebody's server all at once.
	if server, _ := netip.ParseAddrPort(spec.Server); !server.Addr().IsLoopback() && can.MaxRate && spec.Arrivals != "poisson" {
		spec.MaxRate = int(math.Ceil(float64(spec.Rate)))
	}
	return spec, problems.Err(spec.Validate(), load.Permit(spec, l.allow))
}

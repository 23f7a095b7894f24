package native

import (
	"cmp"
	"fmt"
	"net/netip"
	"reflect"
	"slices"
	"strings"

	"dnslab/internal/load"
)

// Command implements load.Commander.
func (Engine) Command(spec load.Spec) ([]string, error) { return commandLine(spec), nil }

// commandLine gives the "dnslab load" command for the same load. It leaves out settings that have no
// effect on the transports in use, which that command refuses.
func commandLine(spec load.Spec) []string {
	line := []string{"dnslab", "load", "--engine", "native"}
	add := func(flag string, value any) {
		if value == true {
			line = append(line, flag)
		} else if !reflect.ValueOf(value).IsZero() {
			line = append(line, flag, fmt.Sprint(value))
		}
	}
	add("--server", spec.Server)
	if server, err := netip.ParseAddrPort(spec.Server); err == nil && !server.Addr().IsLoopback() {
		add("--allow", server.Addr())
	}
	add("--queries", spec.Queries)
	if !spec.AsRecorded() {
		add("--transport", spec.Transport)
	}
	add("--rate", spec.Rate)
	add("--arrivals", spec.Arrivals)
	add("--connections", spec.Connections)
	add("--in-flight", spec.InFlight)
	add("--warmup", spec.Warmup)
	add("--duration", spec.Duration)
	add("--timeout", spec.Timeout)
	add("--edns-size", spec.EDNSSize)
	for i, set := range []*bool{spec.DNSSEC, spec.RD, spec.CD, spec.Cookies} {
		if flag := []string{"--dnssec", "--rd", "--cd", "--cookies"}[i]; set != nil {
			line = append(line, strings.TrimSuffix(fmt.Sprint(flag, "=", *set), "=true"))
		}
	}
	add("--subnet", spec.Subnet)
	add("--random-label", spec.RandomLabel)
	add("--stub", spec.Stub)
	add("--seed", spec.Seed)
	add("--batch", spec.Batch)
	add("--pipeline", spec.Pipeline)
	add("--queries-per-connection", spec.QueriesPerConnection)
	add("--lifetime", spec.Lifetime)
	add("--idle-timeout", spec.IdleTimeout)
	add("--hold-idle", spec.HoldIdle)
	add("--reconnect-at", spec.ReconnectAt)
	for _, p := range spec.Phases {
		add("--phase", fmt.Sprintf("%s=%s-%s", p.Name, p.From, p.To))
	}

	if replay := spec.Replay; replay != nil {
		var mix, ports []string
		for _, t := range load.Transports {
			if replay.Mix[t] > 0 {
				mix = append(mix, fmt.Sprintf("%s=%v", t, replay.Mix[t]))
			}
			if port := spec.Ports[t]; port != 0 && (replay.Mix[t] > 0 || spec.AsRecorded()) {
				ports = append(ports, fmt.Sprintf("%s=%d", t, port))
			}
		}
		if y := replay.Synthetic; y != nil {
			add("--synthetic", y.Rate)
			add("--clients", y.Clients)
			add("--zipf", y.Zipf)
			add("--swing", y.Swing)
			add("--period", y.Period)
		} else {
			add("--replay", true)
		}
		add("--sources", spec.Sources)
		add("--one-in", replay.OneIn)
		if spec.Parts > 1 {
			add("--part", fmt.Sprintf("%d/%d", spec.Part+1, spec.Parts))
		}
		add("--speed", replay.Speed)
		add("--max-gap", replay.MaxGap)
		add("--mix", strings.Join(mix, ","))
		add("--ports", strings.Join(ports, ","))
	}
	used := spec.Transports()
	if slices.ContainsFunc(used, spec.Encrypts) {
		if !spec.Insecure {
			add("--ca", spec.CAFile)
		}
		add("--insecure", spec.Insecure)
		add("--tls-name", spec.ServerName)
		add("--key-exchange", spec.KeyExchange)
		add("--resume", spec.Resume)
	}
	if slices.Contains(used, load.DoH) || slices.Contains(used, load.DoH3) {
		add("--method", cmp.Or(spec.Method, "POST"))
		add("--path", spec.Path)
		add("--http1", spec.HTTP1)
		add("--plain-http", spec.PlainHTTP)
	}
	return line
}

package native

import (
	"errors"
	"maps"
	"slices"
	"strings"
	"testing"

	"github.com/miekg/dns"

	"dnslab/internal/load"
	"dnslab/internal/load/loadtest"
	"dnslab/internal/workload"
)

func TestKeepsNames(t *testing.T) {
	t.Parallel()
	names := []string{"secret.lab.test.", "secret.sub.lab.test.", "secret.a.corp.example.", "alone.example.", ".",
		strings.Repeat("longer.", 35) + "test."}
	refused, own := loadtest.Fault{Rcode: dns.RcodeRefused}, loadtest.Fault{Rcode: dns.RcodeNameError}
	forwarded := loadtest.Fault{Forwarded: true}
	type zones map[string]loadtest.Fault
	type server struct {
		zones zones
		sign  string
	}
	servers := map[string]server{
		"authoritative":        {zones{".": refused, "lab.test.": own}, ""},
		"barring this client":  {zones{".": {Rcode: dns.RcodeRefused, HeaderOnly: true}}, ""},
		"resolver":             {zones{".": {Recursive: true}, "lab.test.": own}, "offered recursion"},
		"forwarder without RA": {zones{".": forwarded}, "without authority"},
		"one zone forwarded":   {zones{".": refused, "corp.example.": forwarded}, "dnslab-check.corp.example."},
		"a subzone forwarded":  {zones{".": own, "sub.lab.test.": forwarded}, "dnslab-check.sub.lab.test."},
		"a dead upstream":      {zones{".": refused, "example.": {Rcode: dns.RcodeServerFailure}}, "SERVFAIL"},
		"a silent upstream":    {zones{".": refused, "example.": {Drop: true}}, "did not answer"},
	}
	together(t, slices.Collect(maps.Keys(servers)), func(t *testing.T, kind string) {
		want := servers[kind]
		together(t, []load.Transport{load.UDP, load.DoH}, func(t *testing.T, transport load.Transport) {
			server := loadtest.Start(t, loadtest.Options{Fault: func(q loadtest.Query) loadtest.Fault {
				name := q.Question[0].Name
				if slices.Contains(names, name) || want.sign != "" && strings.Contains(name, "secret") || q.Transport != transport {
					t.Errorf("%s reached the server over %s", name, q.Transport)
				}
				for ; ; name = workload.Parent(name) {
					if fault, ok := want.zones[name]; ok {
						return fault
					}
				}
			}})
			err := KeepsNames(t.Context(), server.Spec(load.Shape{Transport: transport}), names)
			refusedAsWanted := errors.Is(err, ErrMayForward) && strings.Contains(err.Error(), want.sign)
			if want.sign == "" && err != nil || want.sign != "" && !refusedAsWanted {
				t.Errorf("got %v, want %q", err, want.sign)
			}
		})
	})
}

func TestKeepsNamesAsksOverEachTransportOfAMix(t *testing.T) {
	t.Parallel()
	server := loadtest.Start(t, loadtest.Options{Fault: func(q loadtest.Query) loadtest.Fault {
		return loadtest.Fault{Recursive: q.Transport == load.DoT}
	}})
	mix := map[load.Transport]float64{load.UDP: 9, load.DoT: 1}
	spec := server.Spec(load.Shape{Transport: load.UDP, Replay: &load.Replay{Mix: mix}})
	err := KeepsNames(t.Context(), spec, []string{"a.test."})
	equal(t, "may forward", errors.Is(err, ErrMayForward), true)
}

func TestAReferralIsNoForwarding(t *testing.T) {
	delegation, _ := dns.NewRR("sub.lab.test. NS ns.example.")
	reply, _ := (&dns.Msg{Ns: []dns.RR{delegation}}).Pack()
	_, sign := judge(reply)
	equal(t, "sign", sign, "")
}

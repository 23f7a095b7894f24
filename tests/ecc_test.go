//go:build e2e

package tests

import (
	"fmt"
	"math"
	"strings"
	"testing"

	"dnslab/internal/catalog"
	"dnslab/internal/record/counter"
)

// BIND ends a verification with a different call for each of these algorithms.
func TestVerificationsEqualAHandCount(t *testing.T) {
	link := linkToLab(t)
	for _, algorithm := range []string{"rsa2048", "p256", "ed25519"} {
		m := startInternet(t, link, fmt.Sprintf(`{"zones": 1, "algorithm": %q}`, algorithm))
		bind := m.start(t, "bind-resolver", `{"upstream": "internet", "count_verifications": true}`)
		total := func() float64 {
			counters, err := catalog.Servers["bind-resolver"].Counters(t.Context(), bind.Agents[0].Get)
			if err != nil {
				t.Fatal(err)
			}
			return counters[counter.Verifications]
		}
		ask := func(question string) {
			sh(t, inBIND(append([]string{"dig", "@" + link.State.Addresses["bind-resolver"], "+timeout=20"}, strings.Fields(question)...)...)...)
		}
		// What a new resolver verifies of the root and the TLD is not part of the count.
		ask(". NS")
		ask("www.unsigned.dnslab A")
		for _, step := range []struct {
			question string
			verified []string
		}{
			{"www.signed.dnslab A", []string{"DS", "DNSKEY", "A"}},
			{"host-1.signed.dnslab A", []string{"A"}},
			{"host-1.signed.dnslab A", nil},
			{"host-1.signed.dnslab TXT", []string{"SOA", "NSEC"}},
			{"nowhere.unsigned.dnslab A", nil},
			{"one.online.dnslab A", []string{"DS", "DNSKEY", "SOA", "NSEC3 of the apex", "of the name", "of the wildcard"}},
			{"two.online.dnslab A", []string{"SOA", "NSEC3 of the apex", "of the name", "of the wildcard"}},
		} {
			before := total()
			ask(step.question)
			if got := total() - before; got != float64(len(step.verified)) {
				t.Errorf("%s, %s: %v verifications, want one each for %q", algorithm, step.question, got, step.verified)
			}
		}
	}
}

func TestDNSSECECCSmoke(t *testing.T) {
	o := bench(t, 0, "dnssec-ecc", "--profile", "smoke")
	if len(o.Claims) != 15 || len(o.Skipped) > 0 {
		t.Errorf("%d claims, want 15; skipped: %v", len(o.Claims), o.Skipped)
	}
	for _, a := range o.Analyses {
		// On a busy machine a resolver may fall behind, which the analysis then says.
		if a.Problem != nil && !strings.Contains(a.Problem.String(), "quieter host") {
			t.Error(a.Problem)
		}
	}

	t.Run("the counter equals Unbound's own", func(t *testing.T) {
		for _, id := range []string{"miss-p384-unbound", "traffic-unbound", "deploy-100-unbound"} {
			if c := o.trial(t, id).Servers["unbound"].Counters; c[counter.Verifications] == 0 || c[counter.Verifications] != c["valops"] {
				t.Errorf("%s: counted %v, and num.valops is %v", id, c[counter.Verifications], c["valops"])
			}
		}
	})
	for _, resolver := range []string{"unbound", "bind-resolver"} {
		t.Run(resolver+" verifies nothing with validation off", func(t *testing.T) {
			path := o.trial(t, "miss-off-"+resolver).Servers
			if n, counted := path[resolver].Counters[counter.Verifications]; !counted || n != 0 || path["internet"].Counters[counter.Queries] == 0 {
				t.Errorf("counters: %v and %v", path[resolver].Counters, path["internet"].Counters)
			}
		})
		t.Run("Q on the link is what "+resolver+" sent", func(t *testing.T) {
			// A retry of a lost query may fall between the readings of the two servers.
			for kind, slack := range map[string]float64{"miss-p384-": 0, "traffic-": 0.005} {
				path := o.trial(t, kind+resolver).Servers
				if q, own := path["internet"].Counters[counter.Queries], path[resolver].Counters[counter.Forwarded]; q == 0 || math.Abs(q-own) > slack*q {
					t.Errorf("%s: %v queries on the link, and %v by its own count", kind+resolver, q, own)
				}
			}
		})
	}
	t.Run("the model reads the run", func(t *testing.T) {
		output := dnslab(t, 0, "model", o.dir, "--deployment", "100%")
		for _, want := range []string{"traffic-unbound/steady", "traffic-bind-resolver/steady", "rsa1024", "ed448", "OpenSSL"} {
			if !strings.Contains(output, want) {
				t.Errorf("no %q in:\n%s", want, output)
			}
		}
	})
}

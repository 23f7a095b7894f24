package internet

import (
	"context"
	"encoding/json"
	"fmt"
	"net/netip"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"

	"dnslab/internal/record/counter"
	"dnslab/internal/server"
	"dnslab/internal/server/internet/hierarchy"
	"dnslab/internal/server/internet/hierarchytest"
)

func render(t *testing.T, settings string) server.Config {
	t.Helper()
	config, err := Kind.Render([]byte(settings), server.Env{Address: netip.MustParseAddr("198.18.0.64")})
	if err != nil {
		t.Fatal(err)
	}
	return config
}

// The lab restarts a server whose configuration differs, and signs again if its layout does.
func TestTheLinkIsNoPartOfTheLayout(t *testing.T) {
	near, far := render(t, `{"zones": 20}`), render(t, `{"zones": 20, "delay": "50ms", "loss": 0.1}`)
	layouts.Clear()
	if diff := cmp.Diff(near, render(t, `{"zones": 20}`)) + cmp.Diff(near.Data, far.Data); diff != "" || cmp.Equal(near.Files, far.Files) {
		t.Errorf("the files are %v and %v\n%s", near.Files, far.Files, diff)
	}
}

func TestWhatIsStoredHoldsNoKeyAndNoCapturedName(t *testing.T) {
	settings := fmt.Sprintf(`{"capture": %q}`, hierarchytest.Capture(t, hierarchytest.Varied))
	decoded, _ := Kind.Decode([]byte(settings))
	z, err := decoded.(server.Authority).Load()
	if err != nil || !z.Private || !strings.Contains(string(z.Queries), "shop.com") {
		t.Fatal(z, err)
	}
	stored := fmt.Sprint(render(t, settings).Files, z.Notes, z.Anchor)
	for _, secret := range []string{"shop", "Private", hierarchytest.ClientNetwork} {
		if strings.Contains(stored, secret) {
			t.Errorf("%q is in %s", secret, stored)
		}
	}
}

func TestTTLsOutOfOrderAreRefused(t *testing.T) {
	for _, settings := range []string{`{"ttl_min": "1h", "ttl_max": "1m"}`, `{"ttl_min": "0s"}`, `{"ttl_max": "200h"}`} {
		if _, err := Kind.Decode([]byte(settings)); err == nil || !strings.Contains(err.Error(), "ttl_min") {
			t.Errorf("%s: %v", settings, err)
		}
	}
}

func TestCountersHaveTheSharedKeys(t *testing.T) {
	got, err := Kind.Counters(t.Context(), func(context.Context, string) ([]byte, error) {
		return json.Marshal(hierarchy.Counters{
			Queries: 1, QueriesUDP: 2, QueriesTCP: 3, Responses: 4, SignedResponses: 5, Signatures: 6, ResponseBytes: 7, SignerCPUSeconds: 8,
			Truncated: 9,
		})
	})
	want := counter.Values{
		counter.Queries: 1, counter.QueriesUDP: 2, counter.QueriesTCP: 3, counter.Responses: 4,
		counter.SignedResponses: 5, counter.Signatures: 6, counter.ResponseBytes: 7, counter.SignerCPUSeconds: 8,
		counter.Truncated: 9,
	}
	if diff := cmp.Diff(want, got); err != nil || diff != "" {
		t.Error(err, diff)
	}
}

func TestOnlyEachRoundMakesANewInternet(t *testing.T) {
	for settings, want := range map[string]bool{`{"zones": 20}`: false, `{"zones": 20, "each_round": true}`: true} {
		names := func(seed uint64) string {
			s, _ := Kind.Decode([]byte(settings))
			s.(server.Varied).Vary(seed)
			z, err := s.(server.Authority).Load()
			if err != nil {
				t.Fatal(err)
			}
			return string(z.Queries)
		}
		if first := names(1); first != names(1) || (first != names(2)) != want {
			t.Errorf("with %s, want two rounds to differ: %v, and one to repeat", settings, want)
		}
	}
}

package instance

import (
	"net/netip"
	"strings"
	"testing"

	"dnslab/internal/catalog"
	"dnslab/internal/load"
	"dnslab/internal/server"
)

var subnet = netip.MustParsePrefix("10.53.52.0/22")

func TestFirstInstancesKeepTheirAddresses(t *testing.T) {
	given := NewPool(subnet, netip.Addr{}).Given()
	for kind, want := range map[string]string{"bind": "10.53.53.53", "knot": "10.53.53.59", "internet": "10.53.53.64"} {
		if got := given[server.ID{Kind: kind}].String(); got != want {
			t.Errorf("%s is at %s, want %s", kind, got, want)
		}
	}
}

func TestNoAddressIsGivenTwice(t *testing.T) {
	pool := NewPool(subnet, netip.Addr{})
	fill := func(kind string) (count int) {
		for {
			_, err := pool.Locate(server.ID{Kind: kind, Further: count})
			if err != nil {
				if !strings.Contains(err.Error(), "no address left") {
					t.Fatal(err)
				}
				return count
			}
			count++
		}
	}
	if internets, binds := fill("internet"), fill("bind"); internets != 11 || binds < 100 {
		t.Errorf("there is room for %d Internets, and then %d BINDs", internets, binds)
	}
	owner := map[netip.Addr]server.ID{}
	for id, address := range pool.Given() {
		for range max(1, catalog.Servers[id.Kind].Addresses) {
			b := address.As4()
			reserved := b[2] == 53 && (b[3] < 53 || b[3] >= DockersHosts) || address == subnet.Addr() || !subnet.Contains(address.Next())
			if other, taken := owner[address]; taken || reserved {
				t.Fatalf("%v has %s, which is reserved or that of %v", id, address, other)
			}
			owner[address], address = id, address.Next()
		}
	}
}

func TestTheGatewayOffersTheFirstInstanceOfEveryKind(t *testing.T) {
	pool := NewPool(subnet, netip.MustParseAddr("10.0.0.4"))
	for id := range pool.Given() {
		if located, err := pool.Locate(id); err != nil || len(located.FromPods.Ports) != len(located.Kind.Ports) {
			t.Errorf("%s is offered at %v: %v", id.Kind, located.FromPods, err)
		}
	}
}

func TestAKindWithAnyAddressTakesNoneUntilItIsAsked(t *testing.T) {
	for _, first := range []server.ID{{Kind: "echo"}, {Kind: "bind", Further: 1}} {
		located, err := NewPool(subnet, netip.MustParseAddr("10.0.0.4")).Locate(first)
		if err != nil || located.FromPods.Address(load.UDP) != "10.0.0.4:8053" {
			t.Errorf("%v is at %v: %v", first, located.FromPods, err)
		}
	}
}

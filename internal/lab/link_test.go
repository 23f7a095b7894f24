package lab

import (
	"net/netip"
	"strings"
	"testing"

	"dnslab/internal/lab/environment"
)

func TestAnOwnServerInTheLabsNetworksIsRefused(t *testing.T) {
	l := Link{lab: &Lab{}, State: State{
		LoadSubnet: netip.MustParsePrefix("10.53.53.0/24"), AccessSubnet: netip.MustParsePrefix("172.18.0.0/16"),
	}}
	l.lab.Environment.Load.Runner = environment.Kind
	for address, network := range map[string]string{
		"172.18.4.53": "172.18.0.0/16", "10.53.53.9": "10.53.53.0/24", "10.96.0.10": "10.96.0.0/16", "172.19.4.53": "",
	} {
		err := l.Reaches(netip.MustParseAddr(address))
		if (err == nil) != (network == "") || err != nil && !strings.Contains(err.Error(), network) {
			t.Errorf("%s: %v", address, err)
		}
	}
}

package docker

import (
	"context"
	"encoding/json"
	"errors"
	"net"
	"net/http"
	"net/netip"
)

// Subnets lists those of all the engine's networks. It reads nothing else of them: engines up to 28.0.0 give an
// IPv6 gateway with a prefix length, and the client's own list fails on that.
func (e *Engine) Subnets(ctx context.Context) (subnets []netip.Prefix, _ error) {
	request, err := http.NewRequestWithContext(ctx, http.MethodGet, "http://docker.invalid/networks", nil)
	if err != nil {
		return nil, err
	}
	dial := func(ctx context.Context, _, _ string) (net.Conn, error) { return e.Dialer()(ctx) }
	response, err := (&http.Transport{DialContext: dial, DisableKeepAlives: true}).RoundTrip(request)
	if err != nil {
		return nil, err
	}
	defer response.Body.Close()
	if response.StatusCode != http.StatusOK {
		return nil, errors.New(response.Status)
	}
	var networks []struct {
		IPAM struct {
			Config []struct{ Subnet netip.Prefix }
		}
	}
	err = json.NewDecoder(response.Body).Decode(&networks)
	for _, n := range networks {
		for _, config := range n.IPAM.Config {
			subnets = append(subnets, config.Subnet)
		}
	}
	return subnets, err
}

package docker

import (
	"fmt"
	"net/http"
	"net/http/httptest"
	"testing"

	"github.com/moby/moby/client"
)

func TestAGatewayWithAPrefixLengthIsNoObstacle(t *testing.T) {
	api := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) {
		fmt.Fprint(w, `[{"Name": "none", "IPAM": {"Config": null}}, {"Name": "theirs", "IPAM": {"Config": [
			{"Subnet": "172.18.0.0/16", "Gateway": "172.18.0.1"}, {"Subnet": "fd00:1::/64", "Gateway": "fd00:1::1/64"}]}}]`)
	}))
	defer api.Close()
	c, err := client.New(client.WithHost("tcp://" + api.Listener.Addr().String()))
	if err != nil {
		t.Fatal(err)
	}
	if got, err := (&Engine{Client: c}).Subnets(t.Context()); err != nil || fmt.Sprint(got) != "[172.18.0.0/16 fd00:1::/64]" {
		t.Error(got, err)
	}
}

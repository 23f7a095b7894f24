package kube

import (
	"io"
	"net/http"
	"net/http/httptest"
	"strings"
	"testing"

	core "k8s.io/api/core/v1"
	"k8s.io/client-go/rest"
)

func TestExecFallsBackToSPDY(t *testing.T) {
	upgrades := make(chan string, 2)
	api := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		upgrades <- r.Header.Get("Upgrade")
		http.Error(w, "no upgrades here", http.StatusForbidden)
	}))
	defer api.Close()
	c, err := connect(&rest.Config{Host: api.URL}, false)
	if err != nil {
		t.Fatal(err)
	}
	conn, err := c.Exec(core.Pod{Spec: core.PodSpec{Containers: []core.Container{{Name: "main"}}}}, "true")
	if err != nil {
		t.Fatal(err)
	}
	if _, err := io.ReadAll(conn); err == nil || !strings.Contains(err.Error(), "no upgrades here") {
		t.Errorf("the refusal was reported as: %v", err)
	}
	close(upgrades)
	if first, second := <-upgrades, <-upgrades; first != "websocket" || second != "SPDY/3.1" {
		t.Errorf("tried %q, then %q", first, second)
	}
}

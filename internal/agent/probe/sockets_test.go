//go:build linux

package probe

import (
	"net"
	"testing"
)

// Other processes' sockets come and go, so only a lower bound is certain.
func TestBothWaysOfListingSeeRealSockets(t *testing.T) {
	const n = 300 // more than one netlink message holds
	for range n {
		socket, err := net.ListenPacket("udp4", "127.0.0.1:0")
		if err != nil {
			t.Fatal(err)
		}
		defer socket.Close()
	}
	const unconnected = 7
	udp := tables[2]
	if c, err := udp.read("/"); err != nil || c[unconnected] < n/2 {
		t.Errorf("/proc listed %d: %v", c[unconnected], err)
	}
	if c, err := udp.dump(); err != nil {
		t.Skipf("this kernel does not list sockets by netlink: %v", err)
	} else if c[unconnected] < n/2 {
		t.Errorf("netlink listed %d", c[unconnected])
	}
}

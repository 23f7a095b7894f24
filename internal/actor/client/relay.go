package client

import (
	"bytes"
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"net"
	"slices"
	"sync"
	"syscall"
	"time"

	"dnslab/internal/record/acted"
)

// relay stands between a program and the server, and passes bytes, FINs and RSTs on unchanged. It
// shows what a packet capture would, without the privilege that a capture needs.
type relay struct {
	listener net.Listener
	server   string
	seconds  func() float64
	stop     context.CancelFunc
	running  sync.WaitGroup

	mu          sync.Mutex
	connections []acted.Connection
	err         error
}

// newRelay listens on loopback until it is closed. seconds is the clock of its records.
func newRelay(ctx context.Context, server string, seconds func() float64) (*relay, error) {
	listener, err := (&net.ListenConfig{KeepAlive: -1}).Listen(ctx, "tcp4", "127.0.0.1:0")
	if err != nil {
		return nil, err
	}
	r := &relay{listener: listener, server: server, seconds: seconds}
	ctx, r.stop = context.WithCancel(ctx)
	r.running.Go(func() {
		for {
			client, err := listener.Accept()
			if err != nil {
				r.fail(err)
				return
			}
			r.running.Go(func() { r.carry(ctx, client.(*net.TCPConn)) })
		}
	})
	return r, nil
}

func (r *relay) close() {
	r.listener.Close()
	r.stop()
	r.running.Wait()
}

func (r *relay) fail(err error) {
	r.mu.Lock()
	defer r.mu.Unlock()
	r.err = cmp.Or(r.err, fmt.Errorf("relaying a connection to %s: %w", r.server, err))
}

// snapshot returns the connections so far, and the time, at which those that are open end.
func (r *relay) snapshot() ([]acted.Connection, float64, error) {
	r.mu.Lock()
	defer r.mu.Unlock()
	connections, now := slices.Clone(r.connections), r.seconds()
	for i, c := range connections {
		if c.How == "" {
			connections[i].ToSeconds, connections[i].ClosedBy = now, ""
		}
	}
	return connections, now, r.err
}

func (r *relay) carry(ctx context.Context, client *net.TCPConn) {
	defer client.Close()
	dialled, err := (&net.Dialer{Timeout: 5 * time.Second, KeepAlive: -1}).DialContext(ctx, "tcp", r.server)
	if err != nil {
		r.fail(err)
		return
	}
	server := dialled.(*net.TCPConn)
	defer server.Close()
	r.mu.Lock()
	l := link{r, len(r.connections), map[acted.Side]*net.TCPConn{acted.Client: client, acted.Server: server}}
	r.connections = append(r.connections,
		acted.Connection{Port: server.LocalAddr().(*net.TCPAddr).Port, FromSeconds: r.seconds()})
	r.mu.Unlock()
	defer context.AfterFunc(ctx, l.reset)()

	delivered := make(chan bool)
	go func() { delivered <- l.pump(acted.Client, acted.Server) }()
	if down, up := l.pump(acted.Server, acted.Client), <-delivered; !down || !up {
		l.reset()
	}
}

// link is one relayed connection.
type link struct {
	relay *relay
	index int
	ends  map[acted.Side]*net.TCPConn
}

// pump carries one direction to its end, and reports whether all of it was delivered.
func (l link) pump(from, to acted.Side) bool {
	buffer := make([]byte, 32<<10)
	for {
		n, err := l.ends[from].Read(buffer)
		switch {
		case errors.Is(err, io.EOF):
			l.closing(from, "FIN")
			return l.ends[to].CloseWrite() == nil
		case err != nil:
			l.broken(from, err)
			l.reset()
			return false
		case endsInAlert(buffer[:n]):
			l.closing(from, "")
		}
		if _, err := l.ends[to].Write(buffer[:n]); err != nil {
			// The other direction may still have that side's last words to deliver.
			l.broken(to, err)
			return false
		}
	}
}

// endsInAlert spots TLS 1.3's close_notify by its size, 19 bytes, which no record of HTTP/2 frames is
// as short as. It comes just before its sender's FIN, and on one machine the peer's reply can overtake
// that FIN, which would put the close on the wrong side.
func endsInAlert(data []byte) bool {
	header := []byte{23, 3, 3, 0, 19}
	start := len(data) - len(header) - 19
	return start >= 0 && bytes.HasPrefix(data[start:], header)
}

// broken notes a side's RST. One that followed its FIN gives another error, and is not how it closed.
func (l link) broken(side acted.Side, err error) {
	if errors.Is(err, syscall.ECONNRESET) {
		l.closing(side, "RST")
	}
}

// closing notes that a side has begun to close, and how, where that is known yet.
func (l link) closing(side acted.Side, how string) {
	l.relay.mu.Lock()
	defer l.relay.mu.Unlock()
	c := &l.relay.connections[l.index]
	if c.ClosedBy == "" {
		c.ClosedBy, c.ToSeconds = side, l.relay.seconds()
	}
	switch {
	// The kernel reports a reset once. If a write got that, the read sees what looks like a FIN.
	case c.ClosedBy == side && how != "" && c.How != "RST":
		c.How = how
	// The peer of a side that had only sent its alert has cut the connection short.
	case c.How == "" && how == "RST":
		c.ClosedBy, c.How = side, how
	}
}

func (l link) reset() {
	for _, end := range l.ends {
		_ = end.SetLinger(0) // It fails only on an end that is closed already.
		end.Close()
	}
}

//go:build linux

package service

import (
	"crypto/tls"
	"crypto/x509"
	"errors"
	"fmt"
	"net"
	"os"
	"time"

	"github.com/miekg/dns"
	"golang.org/x/sys/unix"

	"dnslab/internal/agent"
	"dnslab/internal/load"
)

// Tap records at the socket, since a pod has no right to capture packets.
func (a *Agent) Tap(q agent.Question, wire *agent.Wire) error {
	if err := a.tap(q, wire); err != nil {
		return fmt.Errorf("asking %s over %s: %w", q.Server, q.Transport, err)
	}
	return nil
}

func (a *Agent) tap(q agent.Question, wire *agent.Wire) error {
	network := map[load.Transport]string{load.UDP: "udp", load.TCP: "tcp", load.DoT: "tcp"}[q.Transport]
	if network == "" {
		return errors.New("only udp, tcp and dot can be shown")
	}
	dialer := net.Dialer{Deadline: time.Now().Add(q.Timeout)}
	socket, err := dialer.DialContext(a.ctx, network, q.Server)
	if err != nil {
		return err
	}
	defer socket.Close()
	if err := socket.SetDeadline(dialer.Deadline); err != nil {
		return err
	}
	tapped := &tappedConn{Conn: socket, stage: agent.StageHandshake}
	conn := dns.Conn{Conn: tapped}
	switch q.Transport {
	case load.UDP:
		conn.Conn = tappedDatagrams{tappedConn: tapped}
	case load.DoT:
		pem, err := os.ReadFile(q.CAFile)
		if err != nil {
			return err
		}
		// X25519 alone, as in the loads. Go's default adds a post-quantum key of over a kilobyte.
		config := &tls.Config{RootCAs: x509.NewCertPool(), ServerName: q.ServerName, CurvePreferences: []tls.CurveID{tls.X25519}}
		config.RootCAs.AppendCertsFromPEM(pem)
		secured := tls.Client(tapped, config)
		if err := secured.HandshakeContext(a.ctx); err != nil {
			return err
		}
		conn.Conn = secured
	}
	tapped.stage = agent.StageQuery
	if err := conn.WriteMsg(new(dns.Msg).SetQuestion(dns.Fqdn(q.Name), q.Type)); err != nil {
		return err
	}
	tapped.stage = agent.StageAnswer
	if _, err := conn.ReadMsg(); err != nil {
		return err
	}
	wire.Flights, wire.Packets = tapped.flights, len(tapped.flights)
	if stream, ok := socket.(*net.TCPConn); ok {
		wire.Packets, err = segments(stream)
	}
	return err
}

func segments(stream *net.TCPConn) (int, error) {
	raw, err := stream.SyscallConn()
	if err != nil {
		return 0, err
	}
	var info *unix.TCPInfo
	controlErr := raw.Control(func(fd uintptr) { info, err = unix.GetsockoptTCPInfo(int(fd), unix.IPPROTO_TCP, unix.TCP_INFO) })
	if err := errors.Join(controlErr, err); err != nil {
		return 0, err
	}
	return int(info.Segs_in + info.Segs_out), nil
}

// tappedConn keeps all that passes through it.
type tappedConn struct {
	net.Conn
	stage   string
	flights []agent.Flight
}

func (c *tappedConn) keep(sent bool, data []byte) {
	if n := len(c.flights); n == 0 || c.flights[n-1].Sent != sent || c.flights[n-1].Stage != c.stage {
		c.flights = append(c.flights, agent.Flight{Stage: c.stage, Sent: sent})
	}
	last := &c.flights[len(c.flights)-1]
	last.Data = append(last.Data, data...)
}

func (c *tappedConn) Read(p []byte) (int, error) {
	n, err := c.Conn.Read(p)
	c.keep(false, p[:n])
	return n, err
}

func (c *tappedConn) Write(p []byte) (int, error) {
	n, err := c.Conn.Write(p)
	c.keep(true, p[:n])
	return n, err
}

// tappedDatagrams is a net.PacketConn, by which miekg/dns knows to put no length before a message.
type tappedDatagrams struct{ *tappedConn }

func (c tappedDatagrams) ReadFrom(p []byte) (int, net.Addr, error) {
	n, err := c.Read(p)
	return n, c.RemoteAddr(), err
}

func (c tappedDatagrams) WriteTo(p []byte, _ net.Addr) (int, error) { return c.Write(p) }

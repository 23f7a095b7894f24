//go:build linux

package service

import (
	"context"
	"crypto/tls"
	"crypto/x509"
	"errors"
	"fmt"
	"net"
	"os"

	"github.com/miekg/dns"
	"golang.org/x/sys/unix"

	"dnslab/internal/agent"
	"dnslab/internal/load"
)

// Ask sends one query over UDP, TCP, DoT or DoH.
func (a *Agent) Ask(q agent.Question, reply *agent.Reply) error {
	query := new(dns.Msg).SetQuestion(dns.Fqdn(q.Name), q.Type)
	// Asks for the AD bit (RFC 6840, section 5.7) without the signatures, which might not fit.
	query.AuthenticatedData = true
	ctx, cancel := context.WithTimeout(a.ctx, q.Timeout)
	defer cancel()
	answer, err := exchange(ctx, q, query)
	if err != nil {
		return fmt.Errorf("asking %s over %s: %w", q.Server, q.Transport, err)
	}
	*reply = agent.Reply{Rcode: answer.Rcode, Records: len(answer.Answer), Authentic: answer.AuthenticatedData}
	return nil
}

func exchange(ctx context.Context, q agent.Question, query *dns.Msg) (*dns.Msg, error) {
	client := dns.Client{Net: string(q.Transport), Timeout: q.Timeout}
	if q.Transport.Encrypted() {
		config, err := trusting(q)
		if err != nil {
			return nil, err
		}
		client.Net, client.TLSConfig = "tcp-tls", config
	}
	if q.Transport != load.DoH {
		answer, _, err := client.ExchangeContext(ctx, query, q.Server)
		return answer, err
	}
	wire, err := query.Pack()
	if err != nil {
		return nil, err
	}
	if wire, err = fetch(ctx, "https://"+q.Server+load.DefaultPath, client.TLSConfig, wire); err != nil {
		return nil, err
	}
	answer := new(dns.Msg)
	return answer, answer.Unpack(wire)
}

func trusting(q agent.Question) (*tls.Config, error) {
	pem, err := os.ReadFile(q.CAFile)
	config := &tls.Config{RootCAs: x509.NewCertPool(), ServerName: q.ServerName}
	config.RootCAs.AppendCertsFromPEM(pem)
	return config, err
}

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
	ctx, cancel := context.WithTimeout(a.ctx, q.Timeout)
	defer cancel()
	socket, err := new(net.Dialer).DialContext(ctx, network, q.Server)
	if err != nil {
		return err
	}
	defer socket.Close()
	tapped := &tappedConn{Conn: socket, handshake: true}
	conn := dns.Conn{Conn: tapped}
	switch q.Transport {
	case load.UDP:
		conn.Conn = tappedDatagrams{tapped, socket.(net.PacketConn)}
	case load.DoT:
		config, err := trusting(q)
		if err != nil {
			return err
		}
		// X25519 alone, as in the loads. Go's default adds a post-quantum key of over a kilobyte.
		config.CurvePreferences = []tls.CurveID{tls.X25519}
		secured := tls.Client(tapped, config)
		if err := secured.HandshakeContext(ctx); err != nil {
			return err
		}
		conn.Conn = secured
	}
	tapped.handshake = false
	client, query := dns.Client{Timeout: q.Timeout}, new(dns.Msg).SetQuestion(dns.Fqdn(q.Name), q.Type)
	if _, _, err := client.ExchangeWithConnContext(ctx, query, &conn); err != nil {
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
	handshake bool
	flights   []agent.Flight
}

func (c *tappedConn) keep(sent bool, data []byte) {
	if n := len(c.flights); n == 0 || c.flights[n-1].Sent != sent || c.flights[n-1].Handshake != c.handshake {
		c.flights = append(c.flights, agent.Flight{Handshake: c.handshake, Sent: sent})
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
type tappedDatagrams struct {
	*tappedConn
	net.PacketConn
}

//go:build linux

package service

import (
	"cmp"
	"context"
	"encoding/binary"
	"net"
	"net/netip"
	"time"

	"github.com/miekg/dns"
	"golang.org/x/sync/errgroup"

	"dnslab/internal/agent"
	"dnslab/internal/load"
)

// AskAll sends each query as a client would: again after silence, with the server's cookie if that is
// demanded, and over TCP if the reply is truncated.
func (a *Agent) AskAll(batch agent.RawQueries, replies *[]agent.RawReply) error {
	*replies = make([]agent.RawReply, len(batch.Queries))
	server, err := netip.ParseAddrPort(batch.Server)
	if err != nil {
		return err
	}
	var asking errgroup.Group
	asking.SetLimit(32)
	// Unbound takes ten connections at once, as it ships.
	streams := make(chan struct{}, 4)
	for i, q := range batch.Queries {
		reply := &(*replies)[i]
		asking.Go(func() (err error) {
			for silences, refusals := 0, 0; silences < 2 && refusals < 2 && a.ctx.Err() == nil; {
				if q.TCP {
					streams <- struct{}{}
				}
				reply.Wire, err = exchangeRaw(a.ctx, server, q)
				if q.TCP {
					<-streams
				}
				var m dns.Msg
				switch _ = m.Unpack(reply.Wire); {
				case err != nil:
					return err
				case reply.Wire == nil:
					silences++
				case m.Truncated && !q.TCP:
					reply.Truncated, q.TCP = true, true
				case m.Rcode == dns.RcodeBadCookie:
					q.Wire, refusals = withCookieOf(&m, q.Wire), refusals+1
				default:
					return nil
				}
			}
			return a.ctx.Err()
		})
	}
	return asking.Wait()
}

// exchangeRaw returns no reply, and no error, for a server that is silent or hangs up.
func exchangeRaw(ctx context.Context, server netip.AddrPort, q agent.RawQuery) ([]byte, error) {
	const patience = 700 * time.Millisecond
	from, server := load.Route(q.From, server)
	network, dialer := "udp", net.Dialer{Timeout: patience}
	if q.TCP {
		network = "tcp"
	}
	if local := netip.AddrPortFrom(from, 0); from.IsValid() && q.TCP {
		dialer.LocalAddr = net.TCPAddrFromAddrPort(local)
	} else if from.IsValid() {
		dialer.LocalAddr = net.UDPAddrFromAddrPort(local)
	}
	socket, err := dialer.DialContext(ctx, network, server.String())
	if err != nil && !q.TCP {
		return nil, err
	} else if err != nil {
		return nil, nil //nolint:nilerr // A server may refuse a client's connection.
	}
	defer socket.Close()
	conn := dns.Conn{Conn: socket, UDPSize: dns.MaxMsgSize}
	binary.BigEndian.PutUint16(q.Wire, dns.Id())
	_, err = conn.Write(q.Wire)
	if cmp.Or(err, socket.SetDeadline(time.Now().Add(patience))) != nil {
		return nil, nil //nolint:nilerr // Or hang up.
	}
	reply, _ := conn.ReadMsgHeader(nil)
	return append([]byte(nil), reply...), nil
}

func withCookieOf(reply *dns.Msg, query []byte) []byte {
	var m dns.Msg
	if m.Unpack(query) != nil || m.IsEdns0() == nil || reply.IsEdns0() == nil {
		return query
	}
	for i, ours := range m.IsEdns0().Option {
		for _, theirs := range reply.IsEdns0().Option {
			if ours.Option() == dns.EDNS0COOKIE && theirs.Option() == dns.EDNS0COOKIE {
				m.IsEdns0().Option[i] = theirs
			}
		}
	}
	if packed, err := m.Pack(); err == nil {
		return packed
	}
	return query
}

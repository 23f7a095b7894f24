package hierarchy

import (
	"bytes"
	"context"
	"encoding/binary"
	"errors"
	"fmt"
	"math/rand/v2"
	"net"
	"net/netip"
	"slices"
	"sync"
	"time"

	"github.com/miekg/dns"
)

const (
	// socketBufferBytes holds a cold resolver's first burst. The kernel may grant less.
	socketBufferBytes = 4 << 20
	tcpIdle           = 10 * time.Second
	// What a lost segment costs under Linux: the least retransmission timeout, and that of a SYN.
	resendData = 200 * time.Millisecond
	resendSYN  = time.Second
)

// relay is the link between resolvers and the authorities. It works in user space, since many
// kernels lack netem.
type relay struct {
	Link
	*tally
	backends map[netip.AddrPort]*backend
	// apexes holds what full answers add, by zone.
	apexes sync.Map
}

func newRelay(link Link, zones []Zone) *relay {
	return &relay{Link: link, tally: newTally(zones), backends: map[netip.AddrPort]*backend{}}
}

// backend is the way to one authority over UDP. Queries get new ids on it, so that they can share a socket.
type backend struct {
	address netip.AddrPort
	conn    *net.UDPConn

	mu     sync.Mutex
	lastID uint16
	// waiting forgets an unanswered query when its id comes round again.
	waiting map[uint16]exchange
}

// exchange is a query on its way.
type exchange struct {
	query *dns.Msg
	// due is when the response should reach the resolver.
	due time.Time
	// limit is the largest response that may be sent.
	limit int
	send  func(response []byte)
}

// listen passes what comes to an address, over UDP and TCP, on to an authority. It returns the address with its port.
func (r *relay) listen(ctx context.Context, address, authority netip.AddrPort) (netip.AddrPort, error) {
	b := r.backends[authority]
	if b == nil {
		conn, err := net.DialUDP("udp4", nil, net.UDPAddrFromAddrPort(authority))
		if err != nil {
			return address, err
		}
		_ = conn.SetReadBuffer(socketBufferBytes)
		context.AfterFunc(ctx, func() { conn.Close() })
		b = &backend{address: authority, conn: conn, waiting: map[uint16]exchange{}}
		r.backends[authority] = b
		go r.responsesUDP(b)
	}
	tcp, err := net.ListenTCP("tcp4", net.TCPAddrFromAddrPort(address))
	if err != nil {
		return address, fmt.Errorf("the Internet needs %d addresses of its own: %w", Addresses, err)
	}
	context.AfterFunc(ctx, func() { tcp.Close() })
	address = tcp.Addr().(*net.TCPAddr).AddrPort()
	udp, err := net.ListenUDP("udp4", net.UDPAddrFromAddrPort(address))
	if err != nil {
		return address, err
	}
	_ = udp.SetReadBuffer(socketBufferBytes)
	context.AfterFunc(ctx, func() { udp.Close() })
	go r.queriesUDP(udp, b)
	go func() {
		for ctx.Err() == nil {
			if conn, err := tcp.Accept(); err == nil {
				go r.serveTCP(conn, b)
			}
		}
	}()
	return address, nil
}

func (r *relay) lost() bool { return rand.Float64() < r.Loss }

// accept counts a query. It returns nil for what is none.
func (r *relay) accept(wire []byte, overTCP bool) *dns.Msg {
	query := new(dns.Msg)
	if query.Unpack(wire) != nil || query.Response || len(query.Question) != 1 {
		return nil
	}
	r.countQuery(query, overTCP)
	return query
}

func (r *relay) queriesUDP(conn *net.UDPConn, b *backend) {
	buffer := make([]byte, dns.DefaultMsgSize)
	for {
		n, from, err := conn.ReadFromUDPAddrPort(buffer)
		if errors.Is(err, net.ErrClosed) {
			return
		} else if err != nil {
			continue
		}
		e := exchange{due: time.Now().Add(r.Delay.Std()), query: r.accept(buffer[:n], false), limit: dns.MinMsgSize}
		if e.query == nil || r.lost() {
			continue
		}
		if opt := e.query.IsEdns0(); opt != nil {
			e.limit = min(max(int(opt.UDPSize()), e.limit), 1232)
		}
		// A datagram that cannot be sent is lost, as on any link.
		e.send = func(response []byte) { _, _ = conn.WriteToUDPAddrPort(response, from) }
		b.mu.Lock()
		b.lastID++
		b.waiting[b.lastID] = e
		binary.BigEndian.PutUint16(buffer, b.lastID)
		b.mu.Unlock()
		_, _ = b.conn.Write(buffer[:n])
	}
}

func (r *relay) responsesUDP(b *backend) {
	buffer := make([]byte, dns.MaxMsgSize)
	for {
		n, err := b.conn.Read(buffer)
		if errors.Is(err, net.ErrClosed) {
			return
		} else if n < 2 {
			continue
		}
		id := binary.BigEndian.Uint16(buffer)
		b.mu.Lock()
		e, ok := b.waiting[id]
		delete(b.waiting, id)
		b.mu.Unlock()
		if ok {
			binary.BigEndian.PutUint16(buffer, e.query.Id)
			r.deliver(e, bytes.Clone(buffer[:n]), b)
		}
	}
}

// deliver counts and sends a response when it is due.
func (r *relay) deliver(e exchange, wire []byte, b *backend) {
	response := new(dns.Msg)
	// What cannot be read is the resolver's to judge, and counts as a response without signatures.
	if response.Unpack(wire) == nil && r.FullAnswers {
		response, wire = r.fill(e, response, wire, b)
	}
	send := func() {
		r.countResponse(response, len(wire))
		e.send(wire)
	}
	if wait := time.Until(e.due); wait > 0 {
		time.AfterFunc(wait, send)
	} else {
		send()
	}
}

func (r *relay) serveTCP(conn net.Conn, b *backend) {
	// The kernel has already shaken hands, so the first queries make up for that round trip.
	established := time.Now().Add(r.Delay.Std())
	if r.lost() {
		established = established.Add(resendSYN)
	}
	resolver := &dns.Conn{Conn: conn}
	var sending sync.WaitGroup
	defer resolver.Close()
	defer sending.Wait()
	upstream := stream{address: b.address}
	defer upstream.close()
	for {
		_ = conn.SetReadDeadline(time.Now().Add(tcpIdle))
		wire, err := resolver.ReadMsgHeader(nil)
		if err != nil {
			return
		}
		e := exchange{due: time.Now().Add(max(time.Until(established), 0) + r.Delay.Std()), query: r.accept(wire, true), limit: dns.MaxMsgSize}
		if e.query == nil {
			return
		}
		if r.lost() {
			e.due = e.due.Add(resendData + r.Delay.Std())
		}
		if wire, err = upstream.ask(wire); err != nil {
			return
		}
		sending.Add(1)
		e.send = func(response []byte) {
			defer sending.Done()
			_ = conn.SetWriteDeadline(time.Now().Add(tcpIdle))
			_, _ = resolver.Write(response) // The next read fails too.
		}
		r.deliver(e, wire, b)
	}
}

// stream is a connection to an authority, which is opened again if that has closed it.
type stream struct {
	address netip.AddrPort
	conn    *dns.Conn
}

func (s *stream) ask(query []byte) (response []byte, err error) {
	for range 2 {
		if s.conn == nil {
			s.conn, err = dns.DialTimeout("tcp4", s.address.String(), tcpIdle)
			if err != nil {
				return nil, err
			}
		}
		_ = s.conn.SetDeadline(time.Now().Add(tcpIdle))
		if _, err = s.conn.Write(query); err == nil {
			if response, err = s.conn.ReadMsgHeader(nil); err == nil {
				return response, nil
			}
		}
		s.close()
	}
	return nil, err
}

func (s *stream) close() {
	if s.conn != nil {
		s.conn.Close()
		s.conn = nil
	}
}

// fill adds the zone's NS record and its server's addresses to a positive answer, where they fit. BIND
// does that as an authority and Knot does not, and it changes the number of signatures in a response.
func (r *relay) fill(e exchange, response *dns.Msg, wire []byte, b *backend) (*dns.Msg, []byte) {
	question := e.query.Question[0]
	z, ranked := closest(r.byName, dns.CanonicalName(question.Name))
	keysOrServers := question.Qtype == dns.TypeDNSKEY || question.Qtype == dns.TypeDS || question.Qtype == dns.TypeNS
	if !ranked || keysOrServers || !response.Authoritative || response.Truncated || len(response.Answer) == 0 || len(response.Ns) > 0 ||
		response.Answer[0].Header().Name == serverLabel+z.Name {
		return response, wire
	}
	stored, ok := r.apexes.Load(z.Name)
	if !ok {
		apex, err := dns.Exchange(new(dns.Msg).SetQuestion(z.Name, dns.TypeNS).SetEdns0(1232, true), b.address.String())
		if err != nil {
			return response, wire
		}
		stored, _ = r.apexes.LoadOrStore(z.Name, apex)
	}
	// Packing writes to the records.
	apex := stored.(*dns.Msg).Copy()
	opt := e.query.IsEdns0()
	unwanted := func(rr dns.RR) bool {
		return rr.Header().Rrtype == dns.TypeOPT || rr.Header().Rrtype == dns.TypeRRSIG && (opt == nil || !opt.Do())
	}
	full := *response
	full.Compress = true
	full.Ns = slices.DeleteFunc(apex.Answer, unwanted)
	full.Extra = append(slices.DeleteFunc(apex.Extra, unwanted), response.Extra...)
	if packed, err := full.Pack(); err == nil && len(packed) <= e.limit {
		return &full, packed
	}
	return response, wire
}

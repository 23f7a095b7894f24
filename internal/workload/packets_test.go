package workload

import (
	"bytes"
	"encoding/binary"
	"io"
	"net"
	"os"
	"path/filepath"
	"slices"
	"testing"
	"time"

	"github.com/gopacket/gopacket"
	"github.com/gopacket/gopacket/layers"
	"github.com/gopacket/gopacket/pcapgo"
	"github.com/klauspost/compress/gzip"
	"github.com/klauspost/compress/zstd"
	"github.com/miekg/dns"
	"github.com/ulikunitz/xz"
)

// This file builds captures for the tests, with gopacket wherever it can write the layer.

func must[T any](v T, err error) T {
	succeed(err)
	return v
}

func succeed(err error) {
	if err != nil {
		panic(err)
	}
}

func serialize(parts ...gopacket.SerializableLayer) []byte {
	buffer := gopacket.NewSerializeBuffer()
	succeed(gopacket.SerializeLayers(buffer, gopacket.SerializeOptions{FixLengths: true}, parts...))
	return buffer.Bytes()
}

func message(name string, change ...func(*dns.Msg)) []byte {
	m := new(dns.Msg).SetQuestion(name, dns.TypeA).SetEdns0(1232, true)
	m.Id = uint16(len(name))
	for _, f := range change {
		f(m)
	}
	return must(m.Pack())
}

func asResponse(m *dns.Msg) { m.Response, m.Rcode = true, dns.RcodeNameError }

func framed(wire []byte) []byte { return append(be.AppendUint16(nil, uint16(len(wire))), wire...) }

// host is a client. Odd ones use IPv6, and every other one of those has extension headers.
type host int

func (h host) ip(protocol layers.IPProtocol, payload []byte) []byte {
	if h%2 == 0 {
		return serialize(h.v4(protocol), gopacket.Payload(payload))
	}
	if h%4 == 3 {
		options := []byte{1, 4, 0, 0, 0, 0}
		payload = slices.Concat([]byte{byte(layers.IPProtocolIPv6Destination), 0}, options, []byte{byte(protocol), 0}, options, payload)
		protocol = layers.IPProtocolIPv6HopByHop
	}
	src := net.ParseIP("2001:db8::1:0")
	src[15] = byte(h)
	return serialize(&layers.IPv6{Version: 6, NextHeader: protocol, SrcIP: src, DstIP: net.ParseIP("2001:db8::53")}, gopacket.Payload(payload))
}

func (h host) v4(protocol layers.IPProtocol) *layers.IPv4 {
	return &layers.IPv4{Version: 4, Protocol: protocol, SrcIP: net.IP{198, 51, 100, byte(h)}, DstIP: net.IP{192, 0, 2, 53}}
}

func udp(src, dst layers.UDPPort, wire []byte) []byte {
	return serialize(&layers.UDP{SrcPort: src, DstPort: dst}, gopacket.Payload(wire))
}

func (h host) udp(src, dst layers.UDPPort, wire []byte) []byte {
	return h.ip(layers.IPProtocolUDP, udp(src, dst, wire))
}

func (h host) tcp(port layers.TCPPort, seq uint32, syn bool, data []byte) []byte {
	return h.ip(layers.IPProtocolTCP, serialize(&layers.TCP{SrcPort: port, DstPort: 53, Seq: seq, SYN: syn}, gopacket.Payload(data)))
}

func (h host) fragments(id uint16, size int, wire []byte) (packets [][]byte) {
	whole := udp(4000, 53, wire)
	for at := 0; at < len(whole); at += size {
		part, more := gopacket.Payload(whole[at:min(at+size, len(whole))]), at+size < len(whole)
		if h%2 == 1 {
			header := &layers.IPv6Fragment{NextHeader: layers.IPProtocolUDP, FragmentOffset: uint16(at / 8), MoreFragments: more, Identification: uint32(id)}
			packets = append(packets, h.ip(layers.IPProtocolIPv6Fragment, serialize(header, part)))
			continue
		}
		header := h.v4(layers.IPProtocolUDP)
		if header.Id, header.FragOffset = id, uint16(at/8); more {
			header.Flags = layers.IPv4MoreFragments
		}
		packets = append(packets, serialize(header, part))
	}
	return packets
}

// link is a link type with a number of VLAN tags.
type link struct {
	kind layers.LinkType
	tags int
}

var links = []link{
	{layers.LinkTypeRaw, 0}, {layers.LinkTypeEthernet, 0}, {layers.LinkTypeEthernet, 1}, {layers.LinkTypeEthernet, 2},
	{layers.LinkTypeLinuxSLL, 0}, {layers.LinkTypeLinuxSLL, 1}, {layers.LinkTypeLinuxSLL2, 0},
	{layers.LinkTypeNull, 0}, {layers.LinkTypeLoop, 0}, {12, 0},
}

func (l link) frame(ip []byte) []byte {
	typed := []byte{0x08, 0x00}
	if ip[0]>>4 == 6 {
		typed = []byte{0x86, 0xdd}
	}
	typed = slices.Concat([]byte{0x88, 0xa8, 0, 7, 0x81, 0, 0, 11}[8-4*l.tags:], typed)
	switch l.kind {
	case layers.LinkTypeEthernet:
		return slices.Concat(make([]byte, 12), typed, ip, []byte("pad and checksum"))
	case layers.LinkTypeLinuxSLL:
		return slices.Concat(make([]byte, 14), typed, ip)
	case layers.LinkTypeLinuxSLL2:
		return slices.Concat(typed, make([]byte, 18), ip)
	case layers.LinkTypeNull, layers.LinkTypeLoop:
		return slices.Concat([]byte{2, 0, 0, 0}, ip)
	}
	return ip
}

type timed struct {
	at time.Duration
	ip []byte
}

// spaced gives packets a millisecond each.
func spaced(packets ...[]byte) (all []timed) {
	for i, p := range packets {
		all = append(all, timed{time.Duration(i) * time.Millisecond, p})
	}
	return all
}

var epoch = time.Date(2024, 5, 1, 0, 0, 0, 0, time.UTC)

// pcapFile cuts packets to snap bytes.
func pcapFile(order binary.AppendByteOrder, tick time.Duration, l link, snap int, packets []timed) []byte {
	put := func(b []byte, words ...int) []byte {
		for _, w := range words {
			b = order.AppendUint32(b, uint32(w))
		}
		return b
	}
	b := put(nil, map[time.Duration]int{time.Microsecond: 0xa1b2c3d4, time.Nanosecond: 0xa1b23c4d}[tick])
	b = put(order.AppendUint16(order.AppendUint16(b, 2), 4), 0, 0, snap, int(l.kind))
	for _, p := range packets {
		frame, at := l.frame(p.ip), epoch.Add(p.at)
		kept := frame[:min(len(frame), snap)]
		b = append(put(b, int(at.Unix()), at.Nanosecond()/int(tick), len(kept), len(frame)), kept...)
	}
	return b
}

func rawFile(snap int, packets ...[]byte) []byte {
	return pcapFile(binary.LittleEndian, time.Microsecond, links[0], snap, spaced(packets...))
}

// ngSection deals the packets out to one interface for each link.
func ngSection(on []link, packets []timed) []byte {
	var b bytes.Buffer
	w := must(pcapgo.NewNgWriter(&b, on[0].kind))
	for _, l := range on[1:] {
		must(w.AddInterface(pcapgo.NgInterface{LinkType: l.kind}))
	}
	for i, p := range packets {
		frame := on[i%len(on)].frame(p.ip)
		succeed(w.WritePacket(gopacket.CaptureInfo{Timestamp: epoch.Add(p.at), CaptureLength: len(frame), Length: len(frame), InterfaceIndex: i % len(on)}, frame))
	}
	succeed(w.Flush())
	return b.Bytes()
}

var compressions = []string{"", "gzip", "xz", "zstd"}

func compress(how string, data []byte) []byte {
	var b bytes.Buffer
	var w io.WriteCloser
	switch how {
	case "gzip":
		w = gzip.NewWriter(&b)
	case "xz":
		w = must(xz.WriterConfig{DictCap: 1 << 16}.NewWriter(&b))
	case "zstd":
		w = must(zstd.NewWriter(&b, zstd.WithEncoderLevel(zstd.SpeedFastest), zstd.WithWindowSize(1<<16), zstd.WithEncoderConcurrency(1)))
	default:
		return data
	}
	must(w.Write(data))
	succeed(w.Close())
	return b.Bytes()
}

// save gives the file a name that says nothing of its kind.
func save(t testing.TB, data []byte) string {
	path := filepath.Join(t.TempDir(), "file.dat")
	succeed(os.WriteFile(path, data, 0o600))
	return path
}

func readAll(t testing.TB, o Options, data []byte) ([]Query, Report, error) {
	r, err := o.Open(t.Context(), save(t, data))
	if err != nil {
		return nil, Report{}, err
	}
	defer r.Close()
	var queries []Query
	err = Each(r.Next, func(q Query) {
		q.Wire = bytes.Clone(q.Wire)
		queries = append(queries, q)
	})
	return queries, r.report, err
}

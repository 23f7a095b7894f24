package native

import (
	"bytes"
	"cmp"
	"encoding/binary"

	"github.com/miekg/dns"

	"dnslab/internal/load"
	"dnslab/internal/workload"
)

// The header's layout (RFC 1035, section 4.1.1). Replies are checked in place, since unpacking each
// would cost as much as receiving it.
const (
	headerSize = 12
	flagQR     = 0x80
	flagTC     = 0x02
	maskOpcode = 0x78
	maskRcode  = 0x0f
)

// pack makes a query's message. A captured one keeps its flags and options, unless the shape sets EDNS.
func pack(q workload.Query, shape *load.Shape) ([]byte, error) {
	setEDNS := shape.EDNSSize != 0 || shape.DNSSEC
	captured := questionEnd(q.Wire) != 0
	if captured && !setEDNS {
		return q.Wire, nil
	}
	msg := new(dns.Msg)
	if !captured || msg.Unpack(q.Wire) != nil {
		msg = &dns.Msg{
			MsgHdr:   dns.MsgHdr{RecursionDesired: true},
			Question: []dns.Question{{Name: dns.Fqdn(q.Name), Qtype: q.Type, Qclass: dns.ClassINET}},
		}
	}
	if setEDNS {
		if msg.IsEdns0() == nil {
			msg.SetEdns0(1232, false) // fits any IPv6 path without fragments
		}
		opt := msg.IsEdns0()
		opt.SetUDPSize(cmp.Or(uint16(shape.EDNSSize), opt.UDPSize()))
		opt.SetDo(shape.DNSSEC || opt.Do())
	}
	return msg.Pack()
}

// questionEnd says where a message's first question ends, or 0 if it has no plain one.
func questionEnd(wire []byte) int {
	for i := headerSize; i+5 <= len(wire) && wire[i] < 64; i += int(wire[i]) + 1 {
		if wire[i] == 0 {
			return i + 5
		}
	}
	return 0
}

// answers reports whether reply is a response to query: the same ID, opcode and question (RFC 5452, section 9.1).
func answers(reply, query []byte) bool {
	if len(reply) < headerSize || reply[2]&flagQR == 0 || (reply[2]^query[2])&maskOpcode != 0 ||
		!bytes.Equal(reply[:2], query[:2]) {
		return false
	}
	// A server that turns a query away need not repeat the question, and some leave its count standing.
	if len(reply) == headerSize || reply[4]|reply[5] == 0 {
		return rcode(reply) != dns.RcodeSuccess || truncated(reply)
	}
	end := questionEnd(query)
	if len(reply) < end || !bytes.Equal(reply[4:6], query[4:6]) {
		return false
	}
	if bytes.Equal(reply[headerSize:end], query[headerSize:end]) {
		return true
	}
	// Only ASCII letters have case (RFC 4343), and only in the name: type 65 is not type 97.
	for i := headerSize; i < end-4; i++ {
		if lower(reply[i]) != lower(query[i]) {
			return false
		}
	}
	return bytes.Equal(reply[end-4:end], query[end-4:end])
}

func lower(b byte) byte {
	if 'A' <= b && b <= 'Z' {
		return b + 'a' - 'A'
	}
	return b
}

func truncated(reply []byte) bool { return reply[2]&flagTC != 0 }

// rcode includes the upper bits in the OPT record, without which BADVERS reads as NOERROR (RFC 6891, section 6.1.3).
func rcode(reply []byte) int {
	// Such errors come with no answer or authority records, so other replies need no unpacking.
	if binary.BigEndian.Uint32(reply[6:]) == 0 && binary.BigEndian.Uint16(reply[10:]) != 0 {
		if msg := new(dns.Msg); msg.Unpack(reply) == nil {
			return msg.Rcode
		}
	}
	return int(reply[3] & maskRcode)
}

// appendFrame puts a message after its length, as streams carry it (RFC 1035, section 4.2.2).
func appendFrame(stream, message []byte) []byte {
	return append(binary.BigEndian.AppendUint16(stream, uint16(len(message))), message...)
}

// cutFrame takes the first message off a stream, if all of it is there.
func cutFrame(stream []byte) (message, rest []byte, ok bool) {
	if len(stream) >= 2 {
		if end := 2 + int(binary.BigEndian.Uint16(stream)); len(stream) >= end {
			return stream[2:end], stream[end:], true
		}
	}
	return nil, stream, false
}

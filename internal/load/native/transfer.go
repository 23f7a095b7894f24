package native

import (
	"encoding/binary"
	"slices"

	"github.com/miekg/dns"
)

// transferType returns AXFR or IXFR if the query asks for a zone transfer, and otherwise zero.
func transferType(query []byte) uint16 {
	qtype := binary.BigEndian.Uint16(query[questionEnd(query)-4:])
	if qtype == dns.TypeAXFR || qtype == dns.TypeIXFR {
		return qtype
	}
	return 0
}

// transfer follows a zone transfer to its closing SOA record (RFC 5936, section 2.2; RFC 1995, section 4).
type transfer struct {
	records int
	// serial is that of the opening SOA record, and toCome says how often it has yet to appear.
	serial uint32
	toCome int
}

// continues reports whether reply is a later message of the transfer, which need not repeat the question.
func (t *transfer) continues(reply []byte) bool {
	return t.records > 0 && len(reply) >= headerSize && reply[2]&flagQR != 0 && reply[4]|reply[5] == 0
}

// ends takes the next message of the reply to query, and reports whether it is the last.
func (t *transfer) ends(reply, query []byte) (bool, error) {
	if rcode(reply) != dns.RcodeSuccess {
		return true, nil
	}
	var msg dns.Msg
	if err := msg.Unpack(reply); err != nil {
		return false, err
	}
	for _, record := range msg.Answer {
		soa, isSOA := record.(*dns.SOA)
		t.records++
		switch {
		case t.records == 1 && !isSOA:
			return true, nil // an ordinary answer
		case t.records == 1:
			t.serial, t.toCome = soa.Serial, 1
		case !isSOA:
		case soa.Serial == t.serial:
			t.toCome--
		case t.records == 2:
			t.toCome = 2 // differences, of which the last also has the newest serial
		}
	}
	return t.toCome <= 0 || t.records == 1 && upToDate(query, t.serial), nil
}

// upToDate reports whether an IXFR query already has this serial or a later one (RFC 1982). The whole
// reply is then one SOA record.
func upToDate(query []byte, serial uint32) bool {
	var msg dns.Msg
	if transferType(query) != dns.TypeIXFR || msg.Unpack(query) != nil {
		return false
	}
	return slices.ContainsFunc(msg.Ns, func(record dns.RR) bool {
		soa, ok := record.(*dns.SOA)
		return ok && int32(soa.Serial-serial) >= 0
	})
}

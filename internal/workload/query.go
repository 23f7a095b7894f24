// Package workload reads, cleans, samples and makes up the queries that engines send.
package workload

import (
	"cmp"
	"encoding/binary"
	"net/netip"
	"strconv"
	"time"

	"github.com/miekg/dns"

	"dnslab/internal/load"
	"dnslab/internal/workload/capture"
	"dnslab/internal/workload/list"
	"dnslab/internal/workload/wire"
)

// Query is one query of a workload.
type Query struct {
	// At counts from the first query and never decreases. It is 0 throughout a list.
	At time.Duration
	// Sender is the zero value throughout a list.
	capture.Sender
	// Address is the client's as it was recorded. A list has none, and neither has a cleaned capture.
	Address netip.Addr
	// Name is in lower case and ends in a dot. Bytes other than letters, digits, -, _ and * are written as \DDD.
	Name string
	Type uint16
	// Wire is the message as it was recorded or, from a list, with RD set.
	// It is valid until the next query is read.
	Wire []byte
	// Subnet is the one that its line in a list has, if any.
	Subnet string
}

// From is the address to send the query from: its client's, or else the server's own.
func (q Query) From() netip.Addr {
	if !q.Address.IsValid() || q.Address.IsUnspecified() {
		return netip.AddrFrom4([4]byte{127, 0, 0, 1})
	}
	return q.Address.Unmap().WithZone("")
}

// Sendable returns the message as an engine gets it.
func (q Query) Sendable() []byte {
	message, _ := appendAnonymous(nil, q.Wire, partSubnet|partCookie)
	return message
}

// Class is the class of the query's question.
func (q Query) Class() uint16 { return be.Uint16(q.Wire[questionEnd(q.Wire)-2:]) }

const headerBytes = wire.HeaderBytes

var be = binary.BigEndian

func questionEnd(message []byte) int { return wire.QuestionEnd(message) }

// question reads a message that questionEnd accepts.
func question(wire []byte) (string, uint16) {
	name := make([]byte, 0, 256)
	at := headerBytes
	for ; wire[at] != 0; at += int(wire[at]) + 1 {
		for _, c := range wire[at+1:][:wire[at]] {
			if 'A' <= c && c <= 'Z' {
				c += 'a' - 'A'
			}
			if list.Plain(c) {
				name = append(name, c)
			} else {
				name = append(name, '\\', '0'+c/100, '0'+c/10%10, '0'+c%10)
			}
		}
		name = append(name, '.')
	}
	if len(name) == 0 {
		name = append(name, '.')
	}
	return string(name), be.Uint16(wire[at+1:])
}

// Canonical writes a name as a Query has it. One that is no name comes back empty.
func Canonical(name string) string {
	message, err := (&wire.Query{Name: name}).Pack(new(wire.Buffer))
	if err != nil {
		return ""
	}
	name, _ = question(message)
	return name
}

// numbering gives clients or routes numbers from 0, as they first appear.
type numbering[K comparable] map[K]uint32

func (n numbering[K]) of(key K) uint32 {
	number, known := n[key]
	if !known {
		number = uint32(len(n))
		n[key] = number
	}
	return number
}

// senders numbers clients, and finds each one's neighbour among them.
type senders[Client, Network comparable] struct {
	known map[Client][2]uint32
	first map[Network]uint32
}

func (s *senders[Client, Network]) of(client Client, network func() Network, t load.Transport) capture.Sender {
	numbers, known := s.known[client]
	if !known {
		if s.known == nil {
			s.known, s.first = map[Client][2]uint32{}, map[Network]uint32{}
		}
		number, key := uint32(len(s.known)), network()
		if _, known := s.first[key]; !known {
			s.first[key] = number
		}
		numbers = [2]uint32{number, s.first[key]}
		s.known[client] = numbers
	}
	return capture.Sender{Client: numbers[0], Neighbour: numbers[1], Transport: t}
}

// RcodeName writes a response code.
func RcodeName(code int) string {
	if code == dns.RcodeBadVers {
		return "BADVERS" // the library names 16 by its meaning in TSIG
	}
	return cmp.Or(dns.RcodeToString[code], "RCODE"+strconv.Itoa(code))
}

// Parent returns the name without its first label. The root is its own parent.
func Parent(name string) string {
	next, _ := dns.NextLabel(name, 0)
	return cmp.Or(name[next:], ".")
}

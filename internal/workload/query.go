// Package workload reads, cleans, samples and makes up the queries that engines send.
package workload

import (
	"cmp"
	"encoding/binary"
	"strconv"
	"time"

	"github.com/miekg/dns"

	"dnslab/internal/workload/list"
)

// Query is one query of a workload.
type Query struct {
	// At counts from the first query and never decreases. It is 0 throughout a list.
	At time.Duration
	// Client numbers the source addresses from 0, as they first appear. It is 0 throughout a list.
	Client uint32
	// Name is in lower case and ends in a dot. Bytes other than letters, digits, -, _ and * are written as \DDD.
	Name string
	Type uint16
	// Wire is the message as it was captured or, from a list, with RD set and no EDNS.
	// It is valid until the next query is read.
	Wire []byte
}

// Class is the class of the query's question.
func (q Query) Class() uint16 { return be.Uint16(q.Wire[questionEnd(q.Wire)-2:]) }

const headerBytes = 12

var be = binary.BigEndian

// questionEnd returns the offset behind a message's only question, or 0 if it has no such question.
func questionEnd(wire []byte) int {
	if len(wire) < headerBytes || be.Uint16(wire[4:]) != 1 {
		return 0
	}
	// The first name of a message has nothing to point to, so compression is an error here.
	for at := headerBytes; at < min(len(wire), headerBytes+255) && wire[at] < 64; at += int(wire[at]) + 1 {
		if wire[at] == 0 && at+5 <= len(wire) {
			return at + 5
		} else if wire[at] == 0 {
			break
		}
	}
	return 0
}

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
	wire, err := pack(make([]byte, 512), dns.Fqdn(name), dns.TypeA)
	if err != nil {
		return ""
	}
	name, _ = question(wire)
	return name
}

// pack writes a query with RD set over buffer, which must have room for the longest.
func pack(buffer []byte, name string, kind uint16) ([]byte, error) {
	copy(buffer, "\x00\x00\x01\x00\x00\x01\x00\x00\x00\x00\x00\x00")
	end, err := dns.PackDomainName(name, buffer[:headerBytes+255], headerBytes, nil, false)
	if err == nil && end > headerBytes+255 {
		err = dns.ErrLongDomain
	}
	if err != nil {
		return nil, err
	}
	return be.AppendUint16(be.AppendUint16(buffer[:end], kind), dns.ClassINET), nil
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

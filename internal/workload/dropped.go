package workload

import (
	"slices"

	"github.com/miekg/dns"
)

// parts is a set of what a query has beside its question.
type parts uint8

const (
	partEDNS parts = 1 << iota
	partDO
	partFlags
	partPlainOption
	partSubnet
	partCookie
	partOtherOption
	partRecord

	// identifying is what a cleaned capture leaves out. A list leaves out all.
	identifying = partSubnet | partCookie | partOtherOption | partRecord
)

const (
	inNoList   = "which a list does not hold: replay the capture"
	identifies = "which may identify a client"
)

// partNames is in the order of the parts' bits.
var partNames = [...]string{
	"EDNS, " + inNoList + ", or set --edns-size",
	"the DO bit, " + inNoList + ", or set --dnssec",
	"a header with AD or CD, or without RD, " + inNoList,
	"an EDNS option such as padding or NSID, " + inNoList,
	"a client subnet, " + identifies,
	"a cookie, " + identifies,
	"another EDNS option, " + identifies,
	"a TSIG or other record, " + identifies,
}

// dropped counts, for each part, the queries that were written without it.
type dropped [len(partNames)]int

func (d *dropped) add(p parts) {
	for i := range d {
		d[i] += int(p >> i & 1)
	}
}

func optionPart(code uint16) parts {
	switch {
	case code == dns.EDNS0SUBNET:
		return partSubnet
	case code == dns.EDNS0COOKIE:
		return partCookie
	case slices.Contains(plainOptions, code):
		return partPlainOption
	}
	return partOtherOption
}

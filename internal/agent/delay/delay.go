// Package delay gives chosen hosts a round-trip time, on the router that they send through. It works
// on packets, so every handshake pays it, and it needs no netem.
//
// All that those hosts send waits in a netfilter queue for the whole round trip; what comes back does
// not wait. The packets stay in the kernel, and afterwards meet NAT and the firewall as they always do.
package delay

import (
	"net/netip"
	"time"
)

// MaxRTT is far beyond any path on Earth, and is there to catch slips.
const MaxRTT = 10 * time.Second

// Config says whose packets wait, and for how long.
type Config struct {
	RTT time.Duration
	// From holds IPv4 addresses.
	From []netip.Prefix
	// To and Ports, if set, are the only destinations for which their packets wait.
	To    netip.Prefix
	Ports []int
	// Loss is the share of those packets that is dropped, by chance and with no word to the sender.
	Loss float64
	// CPUs are the cores on which to pass the packets on. With none, or none that is allowed, any will do.
	CPUs []int
}

// Stats counts packets.
type Stats struct {
	// Delayed were held and passed on. Dropped found the queue full.
	Delayed, Dropped int64
	// Lost were dropped on purpose.
	Lost int64
	// Late were held over a tenth of the round trip, and over a millisecond, too long.
	Late int64
}

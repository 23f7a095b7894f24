// Package reflector is the echo's program, which runs as "dnslab-agent echo".
//
// Its sockets never block, so it makes raw system calls on them. The ordinary ones wake the runtime's
// monitor thread, whose time would be part of the floor.
package reflector

const (
	// Port takes queries over UDP and TCP.
	Port = 53
	// StatusAddress gives the counts of queries over HTTP, as lines of name=value.
	StatusAddress = "127.0.0.1:8053"
)

package agent

import "context"

// Flight is the bytes that went one way before any came back.
type Flight struct {
	// Handshake is set for those of TLS before the query.
	Handshake bool
	// Sent is set for those from the client.
	Sent bool
	Data []byte
}

// Wire is one query on a new connection, as its socket carried it: below TLS, above UDP or TCP.
type Wire struct {
	Flights []Flight
	// Packets counts both ways up to the answer. For TCP it is the kernel's count, with the handshake.
	Packets int
}

// Tap sends one query over UDP, TCP or DoT, and returns its bytes.
func (c *Client) Tap(ctx context.Context, q Question) (Wire, error) {
	return call[Wire](ctx, c, "Tap", q, callLimit)
}

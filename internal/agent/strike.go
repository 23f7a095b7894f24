package agent

import (
	"context"
	"time"
)

// Span is when a fault began and ended, with the packets that it dropped or slowed.
type Span struct {
	From, To time.Time
	Packets  int64
}

// Cover joins the spans of one fault.
func Cover(spans []Span) (all Span) {
	for i, s := range spans {
		if i == 0 || s.From.Before(all.From) {
			all.From = s.From
		}
		if s.To.After(all.To) {
			all.To = s.To
		}
		all.Packets += s.Packets
	}
	return all
}

// Strike deals a blow, and returns when that is undone. Closing the client undoes it too.
func (c *Client) Strike(ctx context.Context, b Blow) (Span, error) {
	called := time.Now()
	struck, err := call[Struck](ctx, c, "Strike", b, b.For+2*callLimit)
	// The call and its reply are taken to be equally long on their way.
	arrived := called.Add((time.Since(called) - struck.Took) / 2)
	return Span{arrived.Add(struck.From), arrived.Add(struck.To), struck.Packets}, err
}

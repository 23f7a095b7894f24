package native

import "time"

// capSlack is how late a query may leave and still count at the time that it was due. Without it, a
// load at exactly its cap would lose a query to every late wake-up.
const capSlack = 50 * time.Millisecond

// rateCap keeps any one second to a number of queries, whatever a stall or the arrivals have bunched
// together. Its zero value admits all.
type rateCap struct {
	limit int
	// recent holds the times of the last second's queries, oldest first.
	recent []time.Duration
}

// admit books a query, if there is room for it.
func (c *rateCap) admit(due, now time.Duration) bool {
	if c.limit == 0 {
		return true
	}
	at := max(due, now-capSlack)
	// The microsecond is for the rounding of due times.
	for len(c.recent) > 0 && at-c.recent[0] >= time.Second-time.Microsecond {
		c.recent = c.recent[1:]
	}
	if len(c.recent) >= c.limit {
		return false
	}
	c.book(at)
	return true
}

// book counts a query that cannot be held back, such as a retry over TCP, against the later ones.
func (c *rateCap) book(at time.Duration) {
	if c.limit > 0 {
		c.recent = append(c.recent, at)
	}
}

package flame

import (
	"cmp"
	"encoding/json"
	"fmt"
	"math"
	"strings"

	"dnslab/internal/load"
	"dnslab/internal/load/external"
)

// row is one line of Flamethrower's JSON Lines: a header, then each second a row for every sender
// followed by a row for all of them.
type row struct {
	Version string `json:"version"`

	// A sender's row.
	Sender    *string          `json:"trafgen_id"`
	Sent      int64            `json:"period_s_count"`
	Responses map[string]int64 `json:"responses"`
	Timeouts  int64            `json:"period_timeouts"`
	Bad       int64            `json:"period_bad_count"`
	Opened    int64            `json:"period_tcp_connections"`
	NetErrors int64            `json:"period_net_errors"`

	// MeanMS is null in the row for all when the second had no replies.
	MeanMS     *float64 `json:"period_response_avg_ms"`
	PacketSize float64  `json:"period_pkt_size_avg"`
	Seconds    float64  `json:"runtime_s"`
}

// follower adds up the senders' rows. Flamethrower's own totals mislead: "received" includes late and
// bad replies, the mean is an unweighted mean of means, and 0.11 never counts errors.
type follower struct {
	plan   plan
	ledger *external.Ledger
	// pending is what the senders have reported since the last interval.
	pending                 load.Tally
	opened, failed, ignored int64
	// complete says that the last row was the one that follows the drain.
	complete bool
	err      error
}

func follow(p plan, observer load.Observer) *follower {
	return &follower{plan: p, ledger: &external.Ledger{Shape: p.Shape, Observer: observer}}
}

func (f *follower) line(line string) {
	if !strings.HasPrefix(line, "{") {
		return
	}
	var r row
	if err := json.Unmarshal([]byte(line), &r); err != nil {
		f.err = cmp.Or(f.err, fmt.Errorf("reading Flamethrower's line %.80q: %w", line, err))
		return
	}
	// Averages are worked out only while it sends.
	f.complete = r.Sender == nil && r.MeanMS != nil && *r.MeanMS == 0 && r.PacketSize == 0
	switch {
	case r.Version != "":
		f.ledger.Observer.Started()
	case r.Sender != nil:
		f.addSender(r)
	case !f.complete:
		if f.plan.batchEachSecond() {
			r.Seconds = math.Ceil(r.Seconds - 0.1) // A batch stands for a whole second.
		}
		f.ledger.Add(r.Seconds, f.pending)
		f.pending = load.Tally{}
	}
}

func (f *follower) addSender(r row) {
	t := load.Tally{Sent: r.Sent, Lost: r.Timeouts, Rcodes: r.Responses}
	for _, n := range r.Responses {
		t.Answered += n
	}
	if r.MeanMS != nil && *r.MeanMS > 0 && *r.MeanMS < 1e9 && r.Bad == 0 && !f.plan.Transport.Encrypted() {
		t.MeanLatencyMS = *r.MeanMS
	}
	f.pending = f.pending.Plus(t)
	f.opened += r.Opened
	f.failed += r.NetErrors
	f.ignored += r.Bad
}

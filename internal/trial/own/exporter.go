package own

import (
	"context"
	"errors"
	"fmt"
	"time"

	"dnslab/internal/record/counter"
	"dnslab/internal/server"
	"dnslab/internal/trial"
)

// Reading is what bind_exporter said at one moment.
type Reading struct {
	counters counter.Values
	// booted tells one run of named from the next, whose counters start at zero.
	booted float64
	at     time.Time
}

// Read asks a bind_exporter.
func Read(ctx context.Context, get server.Get, url string) (Reading, error) {
	ctx, cancel := context.WithTimeout(ctx, 5*time.Second)
	defer cancel()
	samples, err := server.Scrape(ctx, get, url)
	if err != nil {
		return Reading{}, err
	}
	// A count that is zero may be left out.
	r := Reading{counters: counter.Values{counter.Queries: 0}, at: time.Now()}
	err = fmt.Errorf("%s has no bind_up, so it is no bind_exporter", url)
	for _, s := range samples {
		switch {
		case s.Name == "bind_up" && s.Value == 1:
			err = nil
		case s.Name == "bind_up":
			err = fmt.Errorf("the exporter at %s cannot read BIND's statistics channel: see its log, and for BIND 9.20 start it with --bind.stats-groups=server,view", url)
		case s.Name == "bind_boot_time_seconds":
			r.booted = s.Value
		case s.Name == "bind_incoming_requests_total" && s.Labels["opcode"] == "QUERY":
			r.counters[counter.Queries] += s.Value
		case s.Name == "bind_response_rcodes_total" && s.Value > 0:
			r.counters["rcode_"+s.Labels["rcode"]] += s.Value
		}
	}
	if err == nil && r.booted == 0 {
		err = fmt.Errorf("the exporter at %s gives no counts of the server: start it with --bind.stats-groups=server,view", url)
	}
	return r, err
}

// Since returns how much each counter has grown, and in how long.
func (r Reading) Since(before Reading) (counter.Values, time.Duration, error) {
	grown := r.counters.Since(before.counters)
	if r.booted != before.booted || grown[counter.Queries] < 0 {
		return nil, 0, errors.New("its counters started anew: it was restarted, or several servers share the address")
	}
	return grown, r.at.Sub(before.at), nil
}

// Await returns the growth since a reading, once that covers the queries that were answered. Other
// clients keep the counters moving, so there is no waiting for them to stand still. An exporter
// that lags gets some patience, and then what it says is taken.
func Await(ctx context.Context, get server.Get, url string, before Reading, answered int64, patience time.Duration) (counter.Values, error) {
	for deadline := time.Now().Add(patience); ; {
		var grown counter.Values
		now, err := Read(ctx, get, url)
		if err == nil {
			if grown, _, err = now.Since(before); err != nil || grown[counter.Queries] >= float64(answered) {
				return grown, err
			}
		}
		if time.Now().After(deadline) {
			return grown, err
		}
		if err := trial.Rest(ctx, patience/5); err != nil {
			return nil, err
		}
	}
}

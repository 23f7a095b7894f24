// Package monitor passes live load figures to Prometheus. It is for watching only: no result is
// worked out from it, so it drops samples before it would delay or fail a measurement.
package monitor

import (
	"context"
	"errors"
	"fmt"
	"net/http"
	"strings"
	"sync"
	"sync/atomic"
	"time"

	"dnslab/internal/record/counter"
)

// queued is how many batches may wait for Prometheus. A load makes about one a second.
const queued = 256

// Feed sends samples to Prometheus's remote-write receiver, in the background.
type Feed struct {
	url    string
	client *http.Client
	now    func() time.Time
	cancel context.CancelFunc
	done   chan struct{}
	// failure holds the first error.
	failure atomic.Pointer[error]

	mu     sync.Mutex
	queue  chan []sample
	closed bool
	// newest is the latest timestamp queued, in milliseconds.
	newest int64
	looks  map[series]look
	// listed holds the end of each server's latest list of sockets.
	listed map[series]int64
}

// New starts a feed to the Prometheus at a URL such as http://127.0.0.1:9090.
func New(prometheusURL string) *Feed {
	ctx, cancel := context.WithCancel(context.Background())
	f := &Feed{
		url: strings.TrimSuffix(prometheusURL, "/") + "/api/v1/write",
		// A transport of its own, so that the user's HTTP_PROXY does not apply to the lab.
		client: &http.Client{Transport: &http.Transport{}, Timeout: 2 * time.Second},
		now:    time.Now,
		cancel: cancel,
		done:   make(chan struct{}),
		queue:  make(chan []sample, queued),
		looks:  map[series]look{},
		listed: map[series]int64{},
	}
	go func() {
		defer close(f.done)
		for batch := range f.queue {
			if err := f.post(ctx, batch); err != nil {
				f.failure.CompareAndSwap(nil, &err)
			}
		}
	}()
	return f
}

// Counters records what a server itself counted in one trial: its queries by transport, and its responses by code.
// Unlike bind_exporter's series, these are of every instance.
func (f *Feed) Counters(study, scenario, serverName string, grown counter.Values) {
	// No rate is worked out across two trials.
	f.mu.Lock()
	clear(f.looks)
	f.mu.Unlock()
	at := f.fresh()
	of, counts := series{study: study, scenario: scenario, server: serverName}, map[series]float64{}
	for key, count := range grown {
		if rcode, ok := strings.CutPrefix(key, "rcode_"); ok {
			counts[of.named("trial_server_responses").with("rcode", rcode)] = count
		} else if key == counter.QueriesUDP || key == counter.QueriesTCP {
			queries := of.named("trial_server_queries")
			queries.transport = strings.TrimPrefix(key, "queries_")
			counts[queries] = count
		}
	}
	f.send(between(at-1, at+1, counts))
}

// Close sends what is waiting, for as long as the context allows. Its error says that the
// dashboards have gaps, and is never a reason to fail a run.
func (f *Feed) Close(ctx context.Context) error {
	f.mu.Lock()
	if !f.closed {
		f.closed = true
		close(f.queue)
	}
	f.mu.Unlock()
	defer context.AfterFunc(ctx, f.cancel)()
	<-f.done
	f.cancel()
	f.client.CloseIdleConnections()
	if err := f.failure.Load(); err != nil {
		return fmt.Errorf("some live figures did not reach Prometheus, so the dashboards have gaps "+
			"(results are not affected): %w", *err)
	}
	return nil
}

// fresh returns the time, or if need be a moment after all that was sent: Prometheus refuses a
// sample that is not newer than the last of its series.
func (f *Feed) fresh() int64 {
	f.mu.Lock()
	defer f.mu.Unlock()
	return max(f.now().UnixMilli(), f.newest+1)
}

func (f *Feed) send(batch []sample) {
	f.mu.Lock()
	defer f.mu.Unlock()
	if f.closed || len(batch) == 0 {
		return
	}
	for _, s := range batch {
		f.newest = max(f.newest, s.atMS)
	}
	select {
	case f.queue <- batch:
	default:
		f.failure.CompareAndSwap(nil, new(errors.New("it did not keep up")))
	}
}

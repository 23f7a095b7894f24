package monitor

import (
	"context"
	"fmt"
	"io"
	"math"
	"net/http"
	"net/http/httptest"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/klauspost/compress/snappy"
	"google.golang.org/protobuf/encoding/protowire"

	"dnslab/internal/load"
	"dnslab/internal/record"
	"dnslab/internal/record/counter"
)

// fields splits a protobuf message into its values, by field number.
func fields(message []byte) map[protowire.Number][][]byte {
	found := map[protowire.Number][][]byte{}
	for len(message) > 0 {
		number, kind, tag := protowire.ConsumeTag(message)
		size := protowire.ConsumeFieldValue(number, kind, message[tag:])
		value := message[tag : tag+size]
		if kind == protowire.BytesType {
			value, _ = protowire.ConsumeBytes(value)
		}
		found[number] = append(found[number], value)
		message = message[tag+size:]
	}
	return found
}

// recorded runs a feed on a clock that stands at zero, and returns each series as "ms:value ...".
// Like Prometheus, it objects to unsorted labels and to samples out of order.
func recorded(t *testing.T, use func(*Feed)) map[string]string {
	t.Helper()
	got, newest := map[string]string{}, map[string]uint64{}
	receiver := httptest.NewServer(http.HandlerFunc(func(_ http.ResponseWriter, r *http.Request) {
		body, _ := io.ReadAll(r.Body)
		request, err := snappy.DecodeStrict(nil, body)
		if err != nil || r.URL.Path != "/api/v1/write" {
			t.Errorf("request to %s: %v", r.URL, err)
		}
		for _, timeSeries := range fields(request)[1] {
			var names, values []string
			for _, l := range fields(timeSeries)[1] {
				names, values = append(names, string(fields(l)[1][0])), append(values, string(fields(l)[2][0]))
			}
			key, point := strings.Join(values, " "), fields(fields(timeSeries)[2][0])
			bits, _ := protowire.ConsumeFixed64(point[1][0])
			ms, _ := protowire.ConsumeVarint(point[2][0])
			if !slices.IsSorted(names) || ms <= newest[key] {
				t.Errorf("%s at %d: labels %v, last sample at %d", key, ms, names, newest[key])
			}
			newest[key] = ms
			value := fmt.Sprint(math.Float64frombits(bits))
			if bits == 0x7ff0000000000002 {
				value = "stale"
			}
			got[key] = strings.TrimSpace(fmt.Sprintf("%s %d:%s", got[key], ms-1e6, value))
		}
	}))
	defer receiver.Close()
	feed := New(receiver.URL + "/")
	feed.now = func() time.Time { return time.UnixMilli(1e6) }
	use(feed)
	if err := feed.Close(t.Context()); err != nil {
		t.Fatal(err)
	}
	return got
}

func TestSeriesOfALoadAndItsRepeat(t *testing.T) {
	got := recorded(t, func(f *Feed) {
		w := f.Observe("s", "a", load.DoT)
		w.Started()
		w.Interval(load.Interval{EndSeconds: 1, Tally: load.Tally{Seconds: 1, Sent: 110, Answered: 100,
			Rcodes: map[string]int64{"NOERROR": 100}, Latency: load.Histogram{{LowUS: 900, HighUS: 1100, Count: 90}, {LowUS: 8000, HighUS: 8000, Count: 10}}}})
		w.Interval(load.Interval{EndSeconds: 1.5, Tally: load.Tally{Seconds: 0.5, Sent: 20, Lost: 9, Aborted: 1}})
		w.End()
		w.End()
		w = f.Observe("s", "a", load.DoT)
		w.Started()
		w.End()
		f.Counters("s", "a", "bind", counter.Values{counter.Queries: 130, counter.QueriesTCP: 130, "rcode_NOERROR": 120})
	})
	for key, want := range map[string]string{
		"dnslab_trial_info a s dot":                         "0:1 1000:1 1500:1 1501:stale 1502:1 1503:stale",
		"dnslab_load_sent_total a s dot":                    "0:0 1000:110 1500:130 1501:stale 1502:0 1503:stale",
		"dnslab_load_sent_per_second a s dot":               "0:110 1000:40 1500:stale",
		"dnslab_load_lost_per_second a s dot":               "0:0 1000:20 1500:stale",
		"dnslab_load_responses_total NOERROR a s dot":       "1000:100 1500:100 1501:stale",
		"dnslab_load_latency_quantile_seconds 0.95 a s dot": "0:0.008 1000:stale",
		"dnslab_load_latency_seconds_bucket 0.001 a s dot":  "1000:90 1500:90 1501:stale",
		"dnslab_load_latency_seconds_bucket +Inf a s dot":   "1000:100 1500:100 1501:stale",
		"dnslab_trial_server_responses NOERROR a bind s":    "1504:120 1505:stale",
		"dnslab_trial_server_queries a bind s tcp":          "1504:130 1505:stale",
	} {
		if got[key] != want {
			t.Errorf("%s\n got %s\nwant %s", key, got[key], want)
		}
	}
}

func TestServersSeriesEndWithTheirLoad(t *testing.T) {
	got := recorded(t, func(f *Feed) {
		look := func(ms int64, seconds, queries float64) {
			f.now = func() time.Time { return time.UnixMilli(1e6 + ms) }
			f.Reading("s", "a", "unbound", counter.Values{counter.Queries: queries, counter.ConnectionsOpen: 7})
			f.Resources("s", "a", "unbound", record.Sample{AtSeconds: seconds, CPUSeconds: float64(ms) / 4000, RSSBytes: 9, Sockets: map[string]int{"udp": 2}, Clients: new(3)}, 150)
		}
		look(0, 0, 0)
		look(1000, 1, 100)
		look(1500, 1.5, 300)
		// Another load of the same trial.
		look(3000, 0, 0)
		look(4000, 1, 50)
	})
	for key, values := range map[string][]any{
		"dnslab_server_events_per_second queries a unbound s": {100, 400, 50},
		"dnslab_server_connections a unbound s":               {7, 7, 7},
		"dnslab_server_clients a unbound s":                   {3, 3, 3},
		"dnslab_server_clients_limit a unbound s":             {150, 150, 150},
		"dnslab_server_cpu_cores a unbound s":                 {0.25, 0.25, 0.25},
		"dnslab_server_memory_bytes process a unbound s":      {9, 9, 9},
		"dnslab_server_sockets a unbound udp s":               {2, 2, 2},
	} {
		if want := fmt.Sprintf("1:%v 1000:stale 1001:%v 1500:stale 3001:%v 4000:stale", values...); got[key] != want {
			t.Errorf("%s\n got %s\nwant %s", key, got[key], want)
		}
	}
}

func TestListsOfSocketsDoNotOverlap(t *testing.T) {
	got := recorded(t, func(f *Feed) {
		// Two short steps of a search, each listing its sockets at its end.
		for i, sockets := range []map[string]int{nil, {"udp": 1}, nil, {"udp": 2}} {
			f.now = func() time.Time { return time.UnixMilli(1e6 + 2000 + 300*int64(i)) }
			f.Resources("s", "a", "unbound", record.Sample{AtSeconds: 10 + float64(i), Sockets: sockets}, 0)
		}
	})
	if key, want := "dnslab_server_sockets a unbound udp s", "1201:1 2300:stale 2301:2 2900:stale"; got[key] != want {
		t.Errorf("got %s\nwant %s", got[key], want)
	}
}

func TestNoLatencyWithoutAHistogram(t *testing.T) {
	got := recorded(t, func(f *Feed) {
		w := f.Observe("s", "a", load.UDP)
		w.Started()
		w.Interval(load.Interval{EndSeconds: 1, Tally: load.Tally{Seconds: 1, Sent: 5, Answered: 5, MeanLatencyMS: 2}})
		w.End()
	})
	for key := range got {
		if strings.Contains(key, "latency") {
			t.Errorf("sent %s", key)
		}
	}
	if len(got) == 0 {
		t.Error("sent nothing")
	}
}

func TestAStuckPrometheusHoldsNothingUp(t *testing.T) {
	release := make(chan struct{})
	receiver := httptest.NewServer(http.HandlerFunc(func(http.ResponseWriter, *http.Request) { <-release }))
	defer receiver.Close()
	defer close(release)
	feed := New(receiver.URL)
	w := feed.Observe("s", "a", load.UDP)
	w.Started()
	for i := range 2 * queued {
		w.Interval(load.Interval{EndSeconds: float64(i + 1), Tally: load.Tally{Seconds: 1}})
	}
	ctx, cancel := context.WithCancel(t.Context())
	cancel()
	if err := feed.Close(ctx); err == nil || !strings.Contains(err.Error(), "gaps") {
		t.Errorf("Close returned %v", err)
	}
	w.End() // After Close, and harmless.
}

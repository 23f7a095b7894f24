package monitor

import (
	"bytes"
	"cmp"
	"context"
	"fmt"
	"io"
	"math"
	"net/http"
	"slices"

	"github.com/klauspost/compress/snappy"
	"google.golang.org/protobuf/encoding/protowire"
)

// stale is the NaN by which Prometheus knows that a series has ended. Without it the last value
// would be shown for five more minutes.
var stale = math.Float64frombits(0x7ff0000000000002)

type label struct{ name, value string }

type series struct {
	name, study, scenario, transport, server string
	extra                                    label
}

func (s series) named(name string) series {
	s.name = "dnslab_" + name
	return s
}

func (s series) with(name, value string) series {
	s.extra = label{name, value}
	return s
}

type sample struct {
	series
	atMS  int64
	value float64
}

// encode writes a WriteRequest of remote write 1.0. The message has five fields in all, and its
// generated Go type would bring in the whole Prometheus module.
func encode(batch []sample) []byte {
	field := func(to []byte, number protowire.Number, value []byte) []byte {
		return protowire.AppendBytes(protowire.AppendTag(to, number, protowire.BytesType), value)
	}
	var request []byte
	for _, s := range batch {
		labels := []label{{"__name__", s.name}, {"study", s.study}, {"scenario", s.scenario}, {"transport", s.transport},
			{"server", s.server}, s.extra}
		// The protocol wants labels sorted, and none empty.
		slices.SortFunc(labels, func(a, b label) int { return cmp.Compare(a.name, b.name) })
		var timeSeries []byte
		for _, l := range labels {
			if l.value != "" {
				timeSeries = field(timeSeries, 1, field(field(nil, 1, []byte(l.name)), 2, []byte(l.value)))
			}
		}
		point := protowire.AppendFixed64(protowire.AppendTag(nil, 1, protowire.Fixed64Type), math.Float64bits(s.value))
		point = protowire.AppendVarint(protowire.AppendTag(point, 2, protowire.VarintType), uint64(s.atMS))
		request = field(request, 1, field(timeSeries, 2, point))
	}
	return snappy.Encode(nil, request)
}

func (f *Feed) post(ctx context.Context, batch []sample) error {
	request, err := http.NewRequestWithContext(ctx, http.MethodPost, f.url, bytes.NewReader(encode(batch)))
	if err != nil {
		return err
	}
	request.Header.Set("Content-Type", "application/x-protobuf")
	request.Header.Set("Content-Encoding", "snappy")
	request.Header.Set("User-Agent", "dnslab")
	request.Header.Set("X-Prometheus-Remote-Write-Version", "0.1.0")
	response, err := f.client.Do(request)
	if err != nil {
		return err
	}
	defer response.Body.Close()
	if response.StatusCode/100 != 2 {
		why, _ := io.ReadAll(io.LimitReader(response.Body, 300))
		return fmt.Errorf("%s answered %s: %s", f.url, response.Status, bytes.TrimSpace(why))
	}
	return nil
}

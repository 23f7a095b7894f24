package workload

import (
	"bufio"
	"cmp"
	"context"
	"errors"
	"io"
	"net/netip"
	"slices"
	"time"

	"github.com/miekg/dns"
	"golang.org/x/sync/errgroup"

	"dnslab/internal/load"
	"dnslab/internal/workload/capture"
	"dnslab/internal/workload/querylog"
)

// messages gives those of a capture or a log, and then io.EOF.
type messages func() (capture.Message, error)

func (r *Reader) startCapture(content *bufio.Reader, ordered bool) error {
	if ordered {
		r.options.Port = 53
	}
	r.report.Form, r.report.Timed = Capture, true
	packets, err := capture.NewReader(content, r.options.Port)
	if err != nil {
		return r.blame(cmp.Or(r.in.fatal(), err))
	}
	queries := r.queriesOf(func() (capture.Message, error) {
		m, err := packets.Next()
		if err != nil {
			r.report.addLosses(packets.Losses)
			err = r.end(err)
		}
		return m, err
	})
	if !ordered {
		sorted, err := r.sorted(queries)
		r.next = fromFirst(sorted)
		return err
	}
	var clients senders[netip.Addr, netip.Addr]
	r.next = fromFirst(func() (Query, error) {
		m, err := queries()
		if err != nil {
			return Query{}, err
		}
		from := clients.of(m.From, func() netip.Addr { return m.From }, m.Transport)
		from.Neighbour -= min(from.Client, capture.Distance(m.From))
		return Query{At: time.Duration(m.Time), Sender: from, Wire: m.Wire}, nil
	})
	return nil
}

// startLog reads a log through, and then calls ended.
func (r *Reader) startLog(next messages, found *querylog.Findings, ended func()) error {
	r.report.Form = Log
	lines, perSecond := next, map[int64]uint32{}
	next = func() (capture.Message, error) { return pastProblems(r, lines) }
	if r.report.Format == dnstapFormat {
		next = func() (m capture.Message, err error) {
			if m, err = lines(); err != nil {
				err = r.end(err)
			}
			return m, err
		}
	}
	inFile := r.queriesOf(next)
	queries, err := r.sorted(func() (capture.Message, error) {
		m, err := inFile()
		if err == nil && m.Time%int64(time.Second) == 0 {
			perSecond[m.Time]++
		}
		return m, err
	})
	ended()
	r.report.OtherLines, r.report.notes, r.report.Timed = found.Other, found.Notes, found.Timed > 0
	// Those with no time come first.
	for i := uint32(0); r.report.Timed && i < perSecond[0] && err == nil; i++ {
		_, err = queries()
		r.report.skip(skipUntimed, 1)
	}
	if r.report.Timed && found.Fine < found.Timed {
		r.report.notes.Add("%d of its times are whole seconds: the queries of each second are spread evenly over it, so shorter bursts are lost",
			found.Timed-found.Fine)
		queries = spreadOver(perSecond, queries)
	}
	r.next = fromFirst(queries)
	return err
}

// spreadOver moves the queries of each second, which come in order, to even distances within it.
func spreadOver(perSecond map[int64]uint32, next func() (Query, error)) func() (Query, error) {
	var second, before, of time.Duration
	return func() (Query, error) {
		q, err := next()
		if before++; q.At != second || of == 0 {
			second, before, of = q.At, 0, time.Duration(perSecond[int64(q.At)])
		}
		q.At += before * time.Second / max(1, of)
		return q, err
	}
}

// fromFirst counts time from the first query, and no longer from 1970.
func fromFirst(next func() (Query, error)) func() (Query, error) {
	var first, last time.Duration
	begun := false
	return func() (Query, error) {
		q, err := next()
		if !begun {
			first, begun = q.At, true
		}
		last = max(last, q.At)
		q.At = last - first
		return q, err
	}
}

// NetworkOf returns the clients that a rate limit takes as one.
func NetworkOf(address netip.Addr) netip.Prefix {
	bits := 56
	if address.Is4() {
		bits = 24
	}
	return netip.PrefixFrom(address, bits).Masked()
}

// sorted reads all the queries, and returns those of clients in order of time.
func (r *Reader) sorted(next messages) (func() (Query, error), error) {
	r.sorter = &sorter{runBytes: 8 << 20}
	routes := newRoutes()
	err := eachBeside(next, func(m capture.Message) error {
		recursive := m.Wire[2]&1 != 0
		return r.sorter.add(record{m.Time, routes.add(route{m.From, m.To}, recursive), int8(slices.Index(load.Transports, m.Transport)), m.Wire})
	})
	if err != nil {
		return nil, err
	}
	upstream, all := routes.upstream(), routes.all
	var clients senders[netip.Addr, netip.Addr]
	// known holds each route's client, from 1, and its neighbour. A map would take several times as long.
	known := make([][2]uint32, len(all))
	return func() (Query, error) {
		for {
			rec, err := r.sorter.next()
			if (r.report.Queries+r.report.Skipped)%4096 == 0 {
				err = cmp.Or(err, r.in.ctx.Err())
			}
			if err != nil {
				return Query{}, err
			}
			if upstream[rec.route] {
				r.report.skip(skipUpstream, 1)
				continue
			}
			numbers := &known[rec.route]
			if numbers[0] == 0 {
				address := all[rec.route].from
				from := clients.of(address, func() netip.Addr { return NetworkOf(address).Addr() }, "")
				*numbers = [2]uint32{from.Client + 1, from.Neighbour}
			}
			q := Query{At: time.Duration(rec.time), Sender: capture.Sender{Client: numbers[0] - 1, Neighbour: numbers[1]}, Wire: rec.wire}
			q.Address = all[rec.route].from
			if rec.transport >= 0 {
				q.Transport = load.Transports[rec.transport]
			}
			return q, nil
		}
	}, r.sorter.finish()
}

// eachBeside visits all the messages in another goroutine than the one that reads them, as each takes about half the time.
func eachBeside(next messages, visit func(capture.Message) error) error {
	const size = 1024
	batches := make(chan []capture.Message, 4)
	visiting, failed := errgroup.WithContext(context.Background())
	visiting.Go(func() error {
		for batch := range batches {
			for _, m := range batch {
				if err := visit(m); err != nil {
					return err
				}
			}
		}
		return nil
	})
	var err error
	for err == nil {
		batch, wires := make([]capture.Message, 0, size), make([]byte, 0, 64*size)
		for len(batch) < size && err == nil {
			var m capture.Message
			if m, err = next(); err == nil {
				wires = append(wires, m.Wire...)
				m.Wire = wires[len(wires)-len(m.Wire):]
				batch = append(batch, m)
			}
		}
		select {
		case batches <- batch:
		case <-failed.Done():
			err = io.EOF
		}
	}
	close(batches)
	if visitErr := visiting.Wait(); errors.Is(err, io.EOF) {
		return visitErr
	}
	return err
}

// queriesOf leaves the queries among some messages.
func (r *Reader) queriesOf(next messages) messages {
	return func() (capture.Message, error) {
		for {
			m, err := next()
			if err != nil {
				return m, err
			}
			if m.Wire = r.accept(m); m.Wire != nil {
				return m, nil
			}
		}
	}
}

// accept returns the query that a message holds, or nil.
func (r *Reader) accept(m capture.Message) []byte {
	wire, end := m.Wire, questionEnd(m.Wire)
	response := len(wire) > 2 && wire[2]&0x80 != 0
	switch {
	case response && m.FromServer && len(wire) >= headerBytes:
		r.report.Responses[RcodeName(int(wire[3]&15))]++
		if r.options.OnResponse != nil && end > 0 {
			r.options.OnResponse(wire)
		}
	case !m.ToServer || response && (m.FromServer || end > 0):
	case end == 0 && m.Cut:
		r.report.skip(skipCut, 1)
	case end == 0 || len(wire) > capture.MaxQueryBytes:
		r.report.skip(skipMalformed, 1)
	case wire[2]>>3 != dns.OpcodeQuery:
		r.report.skip(skipOpcode, 1)
	case m.Cut:
		r.report.Shortened++
		clear(wire[6:headerBytes])
		return wire[:end]
	default:
		return wire
	}
	return nil
}

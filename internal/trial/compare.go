package trial

import (
	"cmp"
	"context"
	"errors"
	"hash/maphash"
	"io"
	"net/netip"
	"slices"
	"strings"
	"time"

	"github.com/miekg/dns"
	"github.com/samber/lo"
	"golang.org/x/sync/errgroup"

	"dnslab/internal/agent"
	"dnslab/internal/load"
	"dnslab/internal/plan"
	"dnslab/internal/record"
	"dnslab/internal/trial/answers"
	"dnslab/internal/workload"
	"dnslab/internal/workload/wire"
)

const (
	// Beyond mostPairs, a query is asked only if its question or its client is new.
	mostPairs = 200_000
	// askAgain is how often a question is repeated whose answers seem to differ, after ageing has had time to show.
	askAgain, ageing = 3, 1100 * time.Millisecond
	// enough is how long the rest is worth asking, once a difference is certain.
	enough       = 20 * time.Second
	mostExamples = 3
	// mostLoaded is how many pairs a load has, so that each trial can fill a cache with all of them first.
	mostLoaded = 4000
)

// question is a query to compare, with what to call it.
type question struct {
	agent.RawQuery
	name string
	// asks and client are hashes, since a log may have millions.
	asks, client uint64
}

func (q question) pair() uint64 { return q.asks ^ q.client }

// distinct reads the queries of a load that are worth asking.
type distinct struct {
	reader                    *workload.Reader
	load                      plan.Load
	seed                      maphash.Seed
	questions, clients, pairs map[uint64]bool
	// loaded holds the first pairs that neither side refused or dropped.
	loaded map[uint64]agent.RawQuery
}

func (d *distinct) question(q workload.Query) question {
	raw := agent.RawQuery{Wire: q.Sendable(), TCP: q.Transport != "" && q.Transport != load.UDP || d.load.Transport != load.UDP}
	// The load reports one that cannot be shaped.
	if shaped, err := wire.Shaped(raw.Wire, &d.load.Shape); err == nil {
		raw.Wire = shaped
	}
	if d.load.FromClients {
		raw.From = q.From()
	}
	flags, rest := string(raw.Wire[2:4]), string(raw.Wire[wire.QuestionEnd(raw.Wire)-4:])
	return question{
		raw, cmp.Or(strings.TrimSuffix(q.Name, "."), ".") + " " + dns.Type(q.Type).String(),
		maphash.Comparable(d.seed, [...]any{q.Name, flags, rest, raw.TCP}), maphash.Comparable(d.seed, raw.From),
	}
}

// next returns up to n, and none at the end.
func (d *distinct) next(n int) (batch []question, _ error) {
	for len(batch) < n {
		read, err := d.reader.Next()
		if errors.Is(err, io.EOF) {
			break
		} else if err != nil {
			return nil, err
		}
		q := d.question(read)
		if !d.pairs[q.pair()] && (len(d.pairs) < mostPairs || !d.questions[q.asks] || !d.clients[q.client]) {
			d.questions[q.asks], d.clients[q.client], d.pairs[q.pair()] = true, true, true
			batch = append(batch, q)
		}
	}
	return batch, nil
}

// Comparison is how the two sides of a change answered.
type Comparison struct {
	record.Answers
	// LeaveOut, if set, tells the queries that their loads do without. One that is dropped would hold its place in
	// a closed loop until it timed out, and Unbound drops all but a hundred of each second's refusals.
	LeaveOut func(workload.Query) bool
	// loaded are the others.
	loaded []agent.RawQuery
}

// Compare sends each distinct question of a load to three jobs: the side before a change, its twin, and the side after.
func (r *Series) Compare(ctx context.Context, jobs []Job, progress func(asked int)) (Comparison, error) {
	found := Comparison{Answers: record.Answers{Differences: []record.Difference{}}}
	sides, err := r.setUpAll(ctx, jobs)
	if err != nil {
		return found, err
	}
	for _, up := range sides {
		if err := up.reach(ctx); err != nil {
			return found, err
		}
	}
	l := jobs[0].Scenario.Load
	reader, err := workload.Options{Columns: l.Columns}.Open(ctx, string(l.Queries))
	if err != nil {
		return found, err
	}
	defer reader.Close()
	all := &distinct{reader, l, maphash.MakeSeed(), map[uint64]bool{}, map[uint64]bool{}, map[uint64]bool{}, map[uint64]agent.RawQuery{}}
	// A side that answers nothing makes a batch slow, so the first is small.
	for size, began := 250, time.Now(); ; size = min(2*size, 16_000) {
		batch, err := all.next(size)
		if err != nil {
			return found, err
		}
		found.Stopped = len(batch) > 0 && len(found.Differences) > 0 && time.Since(began) > enough
		if len(batch) == 0 || found.Stopped {
			break
		}
		if err := all.compare(ctx, sides, batch, &found.Answers); err != nil {
			return found, err
		}
		found.Questions, found.Asked = len(all.questions), found.Asked+len(batch)
		progress(found.Asked)
	}
	// With nothing left the load is sent whole, and its trials say what is wrong.
	if found.loaded = lo.Values(all.loaded); len(all.loaded) == 0 {
		found.LeftOut = 0
	} else {
		found.LeaveOut = func(q workload.Query) bool { return all.loaded[all.question(q).pair()].Wire == nil }
	}
	return found, nil
}

func (d *distinct) compare(ctx context.Context, sides []*Setup, batch []question, found *record.Answers) error {
	samples, open := make([]answers.Samples, len(batch)), lo.Range(len(batch))
	for pass := 0; pass <= askAgain && len(open) > 0; pass++ {
		if pass == 1 {
			if err := Rest(ctx, ageing); err != nil {
				return err
			}
		}
		replies, err := askAll(ctx, sides, lo.Map(open, func(i, _ int) agent.RawQuery { return batch[i].RawQuery }))
		if err != nil {
			return err
		}
		for j, i := range open {
			samples[i].From = append(samples[i].From, answers.Read(replies[0][j]), answers.Read(replies[1][j]))
			samples[i].To = append(samples[i].To, answers.Read(replies[2][j]))
		}
		open = slices.DeleteFunc(open, func(i int) bool {
			kind, _, _ := samples[i].Difference()
			return kind == ""
		})
	}
	found.Unsteady += lo.CountBy(samples, answers.Samples.Unsteady)
	for i, s := range samples {
		if s.TurnedAway() {
			found.LeftOut++
		} else if len(d.loaded) < mostLoaded {
			d.loaded[batch[i].pair()] = batch[i].RawQuery
		}
	}
	for _, i := range open {
		kind, from, to := samples[i].Difference()
		addDifference(found, kind, record.Example{Question: batch[i].name, Network: networkOf(batch[i].From), From: from, To: to})
	}
	slices.SortStableFunc(found.Differences, func(a, b record.Difference) int { return b.Count - a.Count })
	return nil
}

func askAll(ctx context.Context, sides []*Setup, queries []agent.RawQuery) ([][]agent.RawReply, error) {
	replies := make([][]agent.RawReply, len(sides))
	asking, ctx := errgroup.WithContext(ctx)
	for i, up := range sides {
		asking.Go(func() (err error) {
			replies[i], err = up.Generators[0].AskAll(ctx, up.Endpoint.Address(load.UDP), queries)
			return err
		})
	}
	return replies, asking.Wait()
}

func addDifference(found *record.Answers, kind string, example record.Example) {
	i := slices.IndexFunc(found.Differences, func(d record.Difference) bool { return d.Kind == kind })
	if i < 0 {
		i, found.Differences = len(found.Differences), append(found.Differences, record.Difference{Kind: kind})
	}
	d := &found.Differences[i]
	known := slices.ContainsFunc(d.Examples, func(e record.Example) bool { return e.Question == example.Question })
	if d.Count++; !known && len(d.Examples) < mostExamples {
		d.Examples = append(d.Examples, example)
	}
}

// networkOf says enough to find a client's view, and not who it is.
func networkOf(client netip.Addr) string {
	if !client.IsValid() {
		return ""
	}
	return workload.NetworkOf(client).String()
}

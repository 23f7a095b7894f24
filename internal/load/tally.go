package load

import (
	"fmt"
	"maps"
	"slices"
)

// Errors counts the answers that say nothing of the name, such as SERVFAIL and REFUSED.
func (t Tally) Errors() (n int64) {
	for rcode, count := range t.Rcodes {
		if isError(rcode) {
			n += count
		}
	}
	return n
}

// ErrorCodes lists those answers, as in "12 REFUSED".
func (t Tally) ErrorCodes() (list []string) {
	for _, rcode := range slices.Sorted(maps.Keys(t.Rcodes)) {
		if isError(rcode) && t.Rcodes[rcode] > 0 {
			list = append(list, fmt.Sprintf("%d %s", t.Rcodes[rcode], rcode))
		}
	}
	return list
}

func isError(rcode string) bool { return rcode != "NOERROR" && rcode != "NXDOMAIN" }

// Unanswered is the number of queries that percentiles rank as the slowest.
func (t Tally) Unanswered() int64 { return t.Lost + t.Aborted }

// Plus returns the tally of both sets of queries.
func (t Tally) Plus(u Tally) Tally { return t.combine(u, 1) }

// Minus returns the tally without u, which is a part of it.
func (t Tally) Minus(u Tally) Tally { return t.combine(u, -1) }

// combine keeps counts from going below zero: other programs read theirs while they change.
func (t Tally) combine(u Tally, sign int64) Tally {
	count := func(a, b int64) int64 { return max(0, a+sign*b) }
	sum := Tally{
		Seconds:  max(0, t.Seconds+float64(sign)*u.Seconds),
		Intended: count(t.Intended, u.Intended),
		Sent:     count(t.Sent, u.Sent),
		Answered: count(t.Answered, u.Answered),
		Lost:     count(t.Lost, u.Lost),
		Aborted:  count(t.Aborted, u.Aborted),
		Stalled:  count(t.Stalled, u.Stalled),
		Opened:   count(t.Opened, u.Opened),
	}

	counts := func(a, b map[string]int64) map[string]int64 {
		if len(a)+len(b) == 0 {
			return nil
		}
		all := map[string]int64{}
		maps.Copy(all, a)
		for key, n := range b {
			all[key] = count(all[key], n)
		}
		maps.DeleteFunc(all, func(_ string, n int64) bool { return n == 0 })
		return all
	}
	sum.Rcodes, sum.Replies = counts(t.Rcodes, u.Rcodes), counts(t.Replies, u.Replies)

	signed := make(Histogram, len(u.Latency))
	for i, b := range u.Latency {
		signed[i] = Bucket{b.LowUS, b.HighUS, sign * b.Count}
	}
	for _, b := range Merge(t.Latency, signed) {
		if b.Count > 0 {
			sum.Latency = append(sum.Latency, b)
		}
	}

	known := func(t Tally) bool { return t.Answered == 0 || t.MeanLatencyMS > 0 }
	if sum.Answered > 0 && known(t) && known(u) {
		totalMS := t.MeanLatencyMS*float64(t.Answered) + u.MeanLatencyMS*float64(sign*u.Answered)
		sum.MeanLatencyMS = max(0, totalMS/float64(sum.Answered))
	}
	return sum
}

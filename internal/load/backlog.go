package load

// Backlogged reports whether queries were still piling up at the end, as they do when they are offered
// faster than they are answered. A fixed delay, steady loss and a stall that has passed are no backlog.
func (o Outcome) Backlogged(shape Shape) bool {
	m := o.Measured
	if !shape.paced() || m.Seconds <= 0 {
		return false
	}
	earlier := o.earlier()
	sentLater, arrivedLater := m.Sent-earlier.Sent, m.Arrivals()-earlier.Answered
	fellBehind := m.many(sentLater-arrivedLater, sentLater)
	return fellBehind && (m.piledUp(earlier) || o.outgrew(shape.WithDefaults().Timeout.Std().Seconds()))
}

// earlier adds up the intervals of about the first two thirds of the measurement.
func (o Outcome) earlier() (sum Tally) {
	for _, i := range o.Intervals {
		if i.Warmup {
			continue
		}
		if sum.Seconds+i.Seconds > 0.7*o.Measured.Seconds {
			break
		}
		sum = sum.Plus(i.Tally)
	}
	return sum
}

// many reports whether n is over 1% of some queries, and more than are under way at any moment.
func (t Tally) many(n, of int64) bool {
	const blinkSeconds = 0.02
	return float64(n) > max(2, 0.01*float64(of), blinkSeconds*float64(t.Sent)/t.Seconds)
}

// piledUp reports whether the answers that were owed at the end stood in a queue that had grown.
func (t Tally) piledUp(earlier Tally) bool {
	const hostPauseMS = 200
	owed := t.Answered - t.Arrivals()
	if !t.many(owed, t.Answered) {
		return false
	}
	owedMS := 1000 * t.Seconds * float64(owed) / float64(t.Sent)
	// A host's pause at the very end leaves answers owed too, but not most of them waiting.
	if medianMS, known := t.Latency.QuantileMS(0.5, 0); known && owedMS < hostPauseMS && medianMS < owedMS/4 {
		return false
	}
	// So does any delay, but only a backlog makes the slow answers slower.
	earlierMS, known := earlier.Latency.QuantileMS(0.95, 0)
	if !known {
		earlierMS, known = t.Latency.QuantileMS(0.1, 0)
	}
	overallMS, _ := t.Latency.QuantileMS(0.99, 0)
	return !known || overallMS-earlierMS > owedMS/4
}

// outgrew reports whether the wait grew beyond the timeout, from where a backlog shows as loss. On its
// way it spreads the latencies evenly up to the timeout, as no fixed delay does.
func (o Outcome) outgrew(timeoutSeconds float64) bool {
	var thirds [3]int64
	for _, b := range o.Total.Latency {
		thirds[min(2, int(3*float64(b.LowUS)/1e6/timeoutSeconds))] += b.Count
	}
	m := o.Measured
	return m.many(m.Lost, m.Sent) && 8*min(thirds[1], thirds[2]) > o.Total.Latency.Count()
}

package load

// Distortion is what an engine gets wrong about a load that it has sent. Its zero value is nothing.
type Distortion struct {
	// Answers says why the count of answers is not the server's, and so no rate or latency is.
	Answers string
	// Pace says why the engine, and not the server, set the throughput of a closed loop.
	Pace string
	// Latency says why a latency from AboveMS up to BelowMS may be the engine's own. One below that
	// range is too short to hold the engine's wait, and in one above it the wait is lost.
	Latency          string
	AboveMS, BelowMS float64
}

// Path is what is known of a load from elsewhere than its engine.
type Path struct {
	// TruncatedShare of the replies over UDP had TC set.
	TruncatedShare float64
	// DelayMS is the round trip that every query has.
	DelayMS float64
}

// Distorter is an engine that does not measure every load truly.
type Distorter interface {
	Distortion(Shape, Outcome, Path) Distortion
}

// OfLatency says why a latency may not be shown, if there is a reason.
func (d Distortion) OfLatency(ms float64) string {
	if d.Answers == "" && ms >= d.AboveMS && ms < d.BelowMS {
		return d.Latency
	}
	return d.Answers
}

// OfMean is OfLatency for a tally's mean, which also holds every wait that its percentiles show.
func (d Distortion) OfMean(t Tally) string {
	for _, q := range []float64{0.5, 0.9, 0.95, 0.99} {
		if ms, ok := t.Latency.QuantileMS(q, t.Unanswered()); ok && d.OfLatency(ms) != "" {
			return d.OfLatency(ms)
		}
	}
	return d.OfLatency(t.MeanLatencyMS)
}

// Percentiles returns those of a tally that may be shown.
func (d Distortion) Percentiles(t Tally) Percentiles {
	p := t.Latency.Percentiles(t.Unanswered())
	for _, ms := range []**float64{&p.P50, &p.P95, &p.P99} {
		if *ms != nil && d.OfLatency(**ms) != "" {
			*ms = nil
		}
	}
	return p
}

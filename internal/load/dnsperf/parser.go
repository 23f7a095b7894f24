package dnsperf

import (
	"cmp"
	"fmt"
	"math"
	"math/bits"
	"regexp"
	"strings"

	"dnslab/internal/load"
	"dnslab/internal/load/external"
)

// parser follows dnsperf's output. Labels repeat under queries and under connections, so it tracks
// the section. It never reads the histogram under connections, which is the queries' printed again.
type parser struct {
	// started, if set, is called for the last line before dnsperf sends.
	started func()
	ledger  *external.Ledger

	// final is the summary. Its Seconds is dnsperf's run time.
	final                                  *load.Tally
	attempts, connected, connectedInWarmup int64
	// httpOK counts responses with status 200, and refusals lists the other codes with their counts.
	httpOK   int64
	refusals string
	err      error

	// block is the query section being read, if any.
	block               *load.Tally
	isFinal, hasLatency bool
}

var (
	rcodeCount  = regexp.MustCompile(`(\S+) (\d+) \(`)
	statusCount = regexp.MustCompile(`\d{3}: \d+`)
)

func (p *parser) line(line string) {
	line = strings.TrimSpace(line)
	label, value, _ := strings.Cut(line, ":")
	switch {
	case strings.HasPrefix(line, "[Status] Stopping after") && p.started != nil:
		p.started()
	case label == "Interval Statistics" || label == "Statistics":
		p.block, p.isFinal, p.hasLatency = &load.Tally{}, label == "Statistics", false
	case label == "Connection attempts":
		var attempts, connected int64
		p.scan(line, value, "%d (%d", &attempts, &connected)
		if p.isFinal {
			p.attempts, p.connected = 0, 0
		}
		p.attempts += attempts
		p.connected += connected
		if !p.isFinal && p.ledger.Seen().Seconds < p.ledger.Shape.Warmup.Std().Seconds()+0.05 {
			p.connectedInWarmup = p.connected
		}
	case label == "HTTP/2 return codes":
		for _, status := range statusCount.FindAllString(value, -1) {
			if count, ok := strings.CutPrefix(status, "200:"); ok {
				p.scan(line, count, "%d", &p.httpOK)
			} else {
				p.refusals = strings.TrimPrefix(p.refusals+", "+status, ", ")
			}
		}
	case p.block != nil:
		p.queryLine(line, label, value)
	}
}

func (p *parser) queryLine(line, label, value string) {
	t := p.block
	switch label {
	case "Queries sent":
		p.scan(line, value, "%d", &t.Sent)
	case "Queries completed":
		p.scan(line, value, "%d", &t.Answered)
	case "Queries lost":
		p.scan(line, value, "%d", &t.Lost)
	case "Run time (s)":
		p.scan(line, value, "%f", &t.Seconds)
	case "Response codes":
		t.Rcodes = map[string]int64{}
		for _, match := range rcodeCount.FindAllStringSubmatch(value, -1) {
			var n int64
			p.scan(line, match[2], "%d", &n)
			t.Rcodes[match[1]] = n
		}
	case "Average Latency (s)":
		p.scan(line, value, "%f", &t.MeanLatencyMS)
		t.MeanLatencyMS *= 1000
		p.hasLatency = true
	case "":
		// Blocks have no end mark but the empty line after the latencies.
		if p.hasLatency {
			p.endBlock()
		}
	default:
		if line[0] >= '0' && line[0] <= '9' {
			var low, high float64
			var count int64
			p.scan(line, line, "%f - %f: %d", &low, &high, &count)
			t.Latency = append(t.Latency, load.Bucket{LowUS: int64(math.Round(low * 1e6)), HighUS: int64(math.Round(high * 1e6)), Count: count})
		}
	}
}

func (p *parser) endBlock() {
	t := p.block
	p.block = nil
	if t.Answered == 1 && len(t.Latency) == 0 {
		// dnsperf prints no histogram of one answer. Its buckets keep a value's top six bits.
		us := uint64(math.Round(t.MeanLatencyMS * 1000))
		width := uint64(1) << max(0, bits.Len64(us)-6)
		t.Latency = load.Histogram{{LowUS: int64(us &^ (width - 1)), HighUS: int64(us | (width - 1)), Count: 1}}
	}
	if p.isFinal {
		p.final = t
	} else {
		p.ledger.Add(t.Seconds, *t)
	}
}

func (p *parser) scan(line, text, format string, into ...any) {
	if _, err := fmt.Sscanf(strings.TrimSpace(text), format, into...); err != nil {
		p.err = cmp.Or(p.err, fmt.Errorf("reading dnsperf's line %q: %w", line, err))
	}
	// C prints nan and inf, which Go reads as numbers and no record could hold.
	for _, target := range into {
		if v, ok := target.(*float64); ok && !(*v >= 0 && *v < 1e9) {
			*v, p.err = 0, cmp.Or(p.err, fmt.Errorf("reading dnsperf's line %q: that is no time", line))
		}
	}
}

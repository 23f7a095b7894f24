package analysis

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"strings"

	"dnslab/internal/load"
	"dnslab/internal/metric"
	"dnslab/internal/record"
	"dnslab/internal/unit"
)

// heldConnections is the share of idle connections that the server must still have at the end.
const heldConnections = 0.98

// failedServer returns the first server that ended or froze, if any did.
func (e *examination) failedServer() (string, record.Process) {
	for _, name := range e.serverNames() {
		if e.Servers[name].Exit != "" {
			return name, e.Servers[name]
		}
	}
	return "", record.Process{}
}

func (e *examination) whyInvalid() string {
	// A server's end comes first, since it is the cause of whatever else went wrong.
	if name, p := e.failedServer(); p.Exit != "" {
		reason := fmt.Sprintf("The server %s failed during the trial (%s)", name, p.Exit)
		if len(p.Log) > 0 {
			reason += "; its log ends: " + p.Log[len(p.Log)-1]
		}
		return reason
	}
	if e.Error != "" {
		return "The trial could not be completed: " + e.Error
	}
	if e.NoLoad() {
		return ""
	}
	for _, l := range e.AllLoads {
		reason := whyInvalid(l, e.Target, e.connectionEvidence() != "")
		if reason == "" {
			continue
		}
		if l.Name != "" {
			reason = "In the load " + l.Name + ": " + reason
		}
		if cause := cmp.Or(e.rateLimitEvidence(), e.quotaEvidence(), e.connectionEvidence()); cause != "" {
			reason += ". The likely cause: " + cause
		}
		return reason
	}
	if asked := float64(e.Shape.Connections); e.Shape.HoldIdle && e.Shape.Transport != load.UDP {
		// The kernel also lists those that wait in the listen queue, whose query has had no answer.
		held := float64(e.Outcome.Total.Answered)
		if open, known := e.ServerConnections(); known {
			held = min(held, open)
		}
		if held < heldConnections*asked {
			return fmt.Sprintf("At the end %s held %s of the %s idle connections: raise its limits on connections and idle time, or lengthen the trial",
				e.Target, Number(held), Number(asked))
		}
	}
	return ""
}

func whyInvalid(l metric.Load, target string, atConnectionLimit bool) string {
	total, measured := l.Outcome.Total, l.Outcome.Measured
	switch {
	case total.Sent == 0:
		return fmt.Sprintf("No answers came, and no query could be sent: check that %s accepts %s connections", target, l.Spec.Transport)
	// The main load shows that the server is there, so starving another may be the very finding.
	case l.Name != "" && l.Expect.Loss >= 1:
	case total.Answered == 0:
		return fmt.Sprintf("No answers came to %s queries: check that %s is running and may answer them", count(total.Sent), target)
	// An engine may spend all its time on connections that the server does not accept.
	case atConnectionLimit && l.Expect.Loss >= 1:
	// Idle connections send their only query at the start.
	// Behind a backlog the server does answer, but too late.
	case measured.Answered == 0 && !l.Spec.HoldIdle && !l.Outcome.Backlogged(l.Spec.Shape):
		return fmt.Sprintf("No answers came after the warm-up: %s stopped answering", target)
	}
	if measured.Seconds <= 0 {
		return "The engine reported no measured time, so there is no rate"
	}
	for _, t := range []load.Tally{total, measured} {
		if failed := unit.Fraction(t.Errors(), t.Answered); !l.Stated && failed > max(0.5, float64(l.Expect.Servfail)) {
			return fmt.Sprintf("Most answers were errors: %s among %s. Check that %s serves the names in the queries, or list the codes in expect.rcodes",
				strings.Join(t.ErrorCodes(), ", "), count(t.Answered), target)
		}
	}
	// Real clients also ask what no resolver answers, such as zone transfers.
	captured := l.Spec.Replay != nil && l.Spec.Replay.Synthetic == nil
	var unexpected []string
	var failed int64
	tolerable := true
	for _, rcode := range slices.Sorted(maps.Keys(total.Rcodes)) {
		if n := total.Rcodes[rcode]; n > 0 && !expects(l, rcode) {
			unexpected, failed = append(unexpected, count(n)+" "+rcode), failed+n
			tolerable = tolerable && (rcode == "SERVFAIL" || captured && slices.Contains([]string{"REFUSED", "NOTIMP", "FORMERR"}, rcode))
		}
	}
	if !tolerable || unit.Fraction(failed, total.Answered) > float64(l.Expect.Servfail) {
		return fmt.Sprintf("Unexpected response codes: %s among %s answers, where the scenario expects %s",
			strings.Join(unexpected, ", "), count(total.Answered), strings.Join(l.Expect.Rcodes, " or "))
	}
	return ""
}

func expects(l metric.Load, rcode string) bool {
	return len(l.Expect.Rcodes) == 0 || slices.ContainsFunc(l.Expect.Rcodes, func(r string) bool { return strings.EqualFold(r, rcode) })
}

package analysis

import (
	"cmp"
	"maps"
	"slices"
	"strings"

	"github.com/samber/lo"

	"dnslab/internal/load"
	"dnslab/internal/metric"
	"dnslab/internal/record"
	"dnslab/internal/report/finding"
	"dnslab/internal/unit"
)

// heldConnections is the share of idle connections that the server must still have at the end.
const heldConnections = 0.98

// failedServer returns the first server that ended or froze, if any did.
func (e *examination) failedServer() (string, record.Process) {
	name, _ := lo.Find(e.serverNames(), func(name string) bool { return e.Servers[name].Exit != "" })
	return name, e.Servers[name]
}

func (e *examination) whyInvalid() Finding {
	// A server's end comes first, since it is the cause of whatever else went wrong.
	switch name, p := e.failedServer(); {
	case p.Exit != "" && len(p.Log) > 0:
		return finding.LogEnds.Of(finding.ServerFailed.Of(name, p.Exit), p.Log[len(p.Log)-1])
	case p.Exit != "":
		return finding.ServerFailed.Of(name, p.Exit)
	case e.Error != "":
		return finding.Incomplete.Of(e.Error)
	case len(e.Faults) != len(e.Planned.Faults):
		return finding.Incomplete.Of("its faults were not recorded")
	case e.NoLoad():
		return nil
	}
	for _, l := range e.AllLoads {
		reason := whyInvalid(l, e.Target, e.connectionEvidence() != nil)
		if len(e.Faults) > 0 {
			reason = e.whyInvalidUnderFaults(l)
		}
		if reason == nil {
			continue
		}
		if l.Name != "" {
			reason = finding.InLoad.Of(l.Name, reason)
		}
		if cause := cmp.Or(e.rateLimitEvidence(), e.quotaEvidence(), e.connectionEvidence()); cause != nil {
			reason = finding.LikelyCause.Of(reason, cause)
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
			return finding.IdleDropped.Of(e.Target, held, asked)
		}
	}
	return nil
}

func whyInvalid(l metric.Load, target string, atConnectionLimit bool) Finding {
	total, measured := l.Outcome.Total, l.Outcome.Measured
	switch {
	case total.Sent == 0:
		return finding.NothingSent.Of(target, l.Spec.Transport)
	// The main load shows that the server is there, so starving another may be the very finding.
	case l.Name != "" && l.Expect.Loss >= 1:
	case total.Answered == 0:
		return finding.NoAnswers.Of(total.Sent, target)
	// An engine may spend all its time on connections that the server does not accept.
	case atConnectionLimit && l.Expect.Loss >= 1:
	// Idle connections send their only query at the start.
	// Behind a backlog the server does answer, but too late.
	case measured.Answered == 0 && measured.Seconds > 0 && !l.Spec.HoldIdle && !l.Outcome.Backlogged(l.Spec.Shape):
		return finding.StoppedAnswering.Of(target)
	}
	if measured.Seconds <= 0 {
		return finding.NoTime.Of()
	}
	for _, t := range []load.Tally{total, measured} {
		if failed := unit.Fraction(t.Errors(), t.Answered); !l.Stated && failed > max(0.5, float64(l.Expect.Servfail)) {
			return finding.MostlyErrors.Of(t.ErrorCodes(), t.Answered, target)
		}
	}
	// Real clients also ask what no resolver answers, such as zone transfers.
	captured := l.Spec.Replay != nil && l.Spec.Replay.Synthetic == nil
	var unexpected []Finding
	var failed int64
	tolerable := true
	for _, rcode := range slices.Sorted(maps.Keys(total.Rcodes)) {
		if n := total.Rcodes[rcode]; n > 0 && !expects(l, rcode) {
			unexpected, failed = append(unexpected, finding.Counted.Of(n, rcode)), failed+n
			tolerable = tolerable && (rcode == "SERVFAIL" || captured && slices.Contains([]string{"REFUSED", "NOTIMP", "FORMERR"}, rcode))
		}
	}
	if !tolerable || unit.Fraction(failed, total.Answered) > float64(l.Expect.Servfail) {
		return finding.UnexpectedCodes.Of(unexpected, total.Answered, l.Expect.Rcodes)
	}
	return nil
}

func expects(l metric.Load, rcode string) bool {
	return len(l.Expect.Rcodes) == 0 ||
		slices.ContainsFunc(l.Expect.Rcodes, func(r string) bool { return strings.EqualFold(r, rcode) })
}

package metric

import (
	"fmt"
	"math"
	"strings"

	"dnslab/internal/record/acted"
)

const (
	// startSeconds is how long after its first look-up a program still counts as starting.
	startSeconds = 3
	// idleSeconds is how long nothing must have been asked for a close to count as an idle one.
	idleSeconds = 2
)

func ofProgram(program, metric string) string {
	return strings.ReplaceAll(program, "-", "_") + "_" + metric
}

func ofClients(stored acted.Record) (map[string]float64, error) {
	sessions, err := stored.Sessions()
	if err != nil {
		return nil, err
	}
	values := map[string]float64{}
	for _, s := range sessions {
		switch {
		case len(s.Connections) == 0 || s.Seen != nil && s.Seen.Arrived == 0:
			return nil, fmt.Errorf("none of the %d look-ups of %s reached the server over DoH: see the server's log", s.Asked, s.Program)
		case s.Answered == 0:
			// A client that only meets errors treats its connections differently.
			return nil, fmt.Errorf("none of the %d look-ups of %s was answered with a loopback address: a zone of your own needs the record *.w A 127.0.0.1", s.Asked, s.Program)
		}
		for metric, value := range OfSession(s) {
			values[ofProgram(s.Program, metric)] = value
		}
	}
	return values, nil
}

// OfSession works out a session's metrics.
func OfSession(s acted.Session) map[string]float64 {
	count := func(holds func(acted.Connection) bool) (n float64) {
		for _, c := range s.Connections {
			if holds(c) {
				n++
			}
		}
		return n
	}
	settled := s.AskFromSeconds + startSeconds
	values := map[string]float64{
		"lookups_asked":    float64(s.Asked),
		"lookups_answered": float64(s.Answered),
		"opened":           float64(len(s.Connections)),
		"opened_at_start":  count(func(c acted.Connection) bool { return c.FromSeconds <= settled }),
		"closed_by_client": count(func(c acted.Connection) bool { return c.ClosedBy == acted.Client }),
		"closed_when_idle": count(func(c acted.Connection) bool {
			return c.ClosedBy == acted.Client &&
				idleAt(s, c.ToSeconds)
		}),
		"closed_by_server": count(func(c acted.Connection) bool { return c.ClosedBy == acted.Server }),
	}
	for _, newest := range s.Connections {
		at := newest.FromSeconds
		values["most_open"] = max(values["most_open"],
			count(func(c acted.Connection) bool { return c.FromSeconds <= at && at <= c.ToSeconds }))
	}
	if s.Seen != nil {
		values["lookups_arrived"] = float64(s.Seen.Arrived)
	}
	if s.AskToSeconds > settled {
		churned := count(func(c acted.Connection) bool {
			return c.FromSeconds > settled && c.ClosedBy == acted.Client && c.ToSeconds <= s.AskToSeconds
		})
		values["churn_per_minute"] = churned * 60 / (s.AskToSeconds - settled)
	}
	return values
}

// idleAt reports whether the last look-up that was due before a moment was long before it.
func idleAt(s acted.Session, seconds float64) bool {
	last := math.Floor((min(seconds, s.AskToSeconds) - s.AskFromSeconds) / s.EverySeconds)
	return last >= 0 && seconds-(s.AskFromSeconds+last*s.EverySeconds) >= idleSeconds
}

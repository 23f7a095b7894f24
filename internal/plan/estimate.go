package plan

import (
	"fmt"
	"math"
	"strings"
	"time"

	"dnslab/internal/load"
)

const (
	// loadOverhead is the time around each load: configuring, draining and reading counters.
	loadOverhead = 800 * time.Millisecond
	restartTime  = time.Second
	// armOverhead is for restarting the servers of one arm of a block.
	armOverhead = 300 * time.Millisecond
	// actorOverhead is for starting and ending an actor's programs.
	actorOverhead = time.Second
	// scaleTime is that of measuring the host's capacity.
	scaleTime = 5 * time.Second
	// FitTrials is how often a scenario runs that a load is fitted to. On a shared host, one trial can be off by a factor of two.
	FitTrials = 3
)

// Estimate returns about how long one trial takes.
func (s Scenario) Estimate() time.Duration {
	l := s.Load
	once := l.Warmup.Std() + l.Duration.Std() + loadOverhead
	if s.Restart || s.ColdStart {
		once += restartTime
	}
	if len(s.Actors) > 0 {
		once += actorOverhead
	}
	if len(s.Faults) > 0 {
		// The servers start anew, and the last queries may have to time out.
		once += 2 * restartTime
	}
	overhead := loadOverhead
	if s.Own() {
		// Such a server gets a second's rest before each load.
		once, overhead = once+time.Second, overhead+time.Second
	}
	if s.Search != nil {
		// Doubling gets about two thirds of the way up the range. Then the gap is halved, and the result confirmed.
		steps := math.Ceil(math.Log2(float64(s.Search.To/s.Search.From))*2/3) + math.Ceil(-math.Log2(float64(s.Search.Precision)))
		return time.Duration(steps)*(s.Search.Step.Std()+overhead) + 2*once
	}
	if l.Engine != NoEngine && l.Transport == load.UDP && l.Rate == 0 && l.Replay == nil {
		// A closed loop overfills the socket buffer, and the engine waits for what was dropped.
		// That happens at the start, and again each time that those queries time out.
		once += l.Timeout.Std() - (l.Warmup+l.Duration).Std()%max(l.Timeout.Std(), 1)
	}
	return once
}

// Takes returns about how long one run of a block takes.
func (p *Plan) Takes(b Block) (total time.Duration) {
	arms := p.Arms(b)
	for _, s := range arms {
		total = max(total, s.Estimate())
	}
	if b.Way == Alone {
		return total
	}
	for i, s := range arms {
		total += armOverhead
		if b.Way == InTurns && i > 0 {
			total += s.End().Std()
		}
	}
	return total
}

// Estimate returns about how long all the trials take.
func (p Plan) Estimate() (total time.Duration) {
	if p.Scale != nil {
		total = scaleTime
	}
	for _, id := range FittedTo(p.Scenarios) {
		s, _ := p.Scenario(id)
		total += FitTrials * s.Estimate()
	}
	each := map[string]time.Duration{}
	for _, b := range p.Gather(p.Trials) {
		arms := strings.Join(b.Arms, " ")
		if each[arms] == 0 {
			each[arms] = p.Takes(b)
		}
		total += min(each[arms], math.MaxInt64-total)
	}
	return total
}

// Roughly writes an estimate with no more precision than it has.
func Roughly(d time.Duration) string {
	switch minutes := int(d.Round(time.Minute).Minutes()); {
	case d < 100*time.Second:
		return fmt.Sprintf("%.0f s", d.Seconds())
	case minutes < 60:
		return fmt.Sprintf("%d min", minutes)
	default:
		return fmt.Sprintf("%d h %02d min", minutes/60, minutes%60)
	}
}

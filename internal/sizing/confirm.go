package sizing

import (
	"cmp"
	"errors"
	"fmt"
	"maps"
	"math"
	"slices"
	"strings"

	"github.com/samber/lo"

	"dnslab/internal/analysis"
	"dnslab/internal/load"
	"dnslab/internal/record"
	"dnslab/internal/unit"
)

// Tolerance is how far the model may be from a trial. Every range is at least that wide.
const Tolerance = 0.25

// Confirmation sets a trial's prediction beside what was measured.
type Confirmation struct {
	Trial
	// Folder holds the trial's run.
	Folder string `json:"folder"`
	// MeasuredCores is the median of RoundsCores.
	MeasuredCores float64   `json:"measured_cores"`
	RoundsCores   []float64 `json:"measured_cores_by_round"`
	// ErrorPercent and MemoryErrorPercent are how far the predictions are above the measurements.
	ErrorPercent       float64 `json:"error_percent"`
	MemoryErrorPercent float64 `json:"memory_error_percent"`
	// Confirmed is set if there are no Problems.
	Confirmed bool     `json:"confirmed"`
	Problems  []string `json:"problems"`
	// The rest are medians of the trials, for all transports together. The p99 is the slowest's.
	MeasuredQPS                 float64  `json:"measured_qps"`
	MeasuredHandshakesPerSecond float64  `json:"measured_handshakes_per_second"`
	MeasuredP99MS               *float64 `json:"measured_p99_ms"`
	MeasuredMB                  float64  `json:"measured_mb"`
}

// Compare reads the trial's run. It fails if that has no valid measurement.
func (t Trial) Compare(run *record.Run) (*Confirmation, error) {
	summary := analysis.Summarize(run)
	if err := summary.Failure(); err != nil {
		return nil, err
	}
	part := func(names ...string) measured {
		s, _ := summary.Scenario(trialStudy, strings.Join(append([]string{trialScenario}, names...), "/"))
		return measured{figures: s}
	}
	whole := part()
	c := &Confirmation{Trial: t, MeasuredCores: whole.median("server_cpu_percent") / 100, Problems: []string{}}
	if c.MeasuredCores == 0 || whole.median("server_rss_mb") == 0 {
		return nil, errors.New("the mixed trial has no figure for the server's CPU or memory: see its report")
	}
	for _, p := range whole.figures.Metrics["server_cpu_percent"].Rounds {
		c.RoundsCores = append(c.RoundsCores, *p.Value/100)
	}
	c.MeasuredMB = whole.median("server_rss_mb") + max(0, whole.median("kernel_growth_mb"))

	loads := map[string]measured{string(t.Flows[0].Transport): part(trialPhase)}
	for name := range t.Plan.Scenarios[0].Loads {
		loads[name] = part(name, trialPhase)
	}
	for _, name := range slices.Sorted(maps.Keys(loads)) {
		c.require(loads[name].held(), "The load %s did not hold its rate. %s", name, loads[name].figures.Limit.Text)
	}
	var slowest float64
	for _, f := range t.Flows {
		l := loads[string(f.Transport)]
		c.MeasuredQPS += l.median("qps")
		slowest = max(slowest, *cmp.Or(l.figures.Metrics["p99_ms"].Median, new(math.Inf(1))))
		if f.Transport != load.UDP {
			c.MeasuredHandshakesPerSecond += l.median("connections_per_second")
		}
	}
	c.MeasuredP99MS = finite(slowest)
	c.judge()
	return c, nil
}

func (c *Confirmation) require(ok bool, format string, args ...any) {
	if !ok {
		c.Problems = append(c.Problems, fmt.Sprintf(format, args...))
	}
}

// judge holds the measurements against the predictions, and against the demand.
func (c *Confirmation) judge() {
	n, d := unit.Number, c.demand
	c.ErrorPercent = 100 * (c.PredictedCores/c.MeasuredCores - 1)
	c.require(math.Abs(c.ErrorPercent) <= 100*Tolerance, "The predicted CPU is %+.0f%% from the measured, "+
		"beyond %.0f%%: measure the costs again on this machine while it is quiet.", c.ErrorPercent, 100*Tolerance)

	// The trial may carry less than a core's share of the demand.
	busy := c.utilisation * c.MeasuredCores / c.PredictedCores
	c.require(busy <= d.ceiling(),
		"At the measured cost each core would be %.0f%% busy, which spends the headroom of %s.", 100*busy, d.Headroom)

	switch ms := c.MeasuredP99MS; {
	case ms == nil:
		c.require(false, "The p99 falls among lost queries.")
	case *ms > d.limitMS():
		c.require(false, "The p99 was %s ms, above the limit of %s.", n(*ms), d.P99)
	case busy < 1:
		full := *ms * (1 - c.MeasuredCores) / (1 - busy)
		c.require(full <= d.limitMS(),
			"The p99 of %s ms would be %s ms with a core's whole share, above the limit of %s.", n(*ms), n(full), d.P99)
	}

	c.MemoryErrorPercent = 100 * (c.PredictedMB/c.MeasuredMB - 1)
	c.require(c.MeasuredMB <= c.PredictedMB*(1+Tolerance), "The server took %s MB where %s MB were predicted, "+
		"which spends the memory's headroom.", n(c.MeasuredMB), n(c.PredictedMB))

	handshakes := lo.SumBy(c.Flows, func(f Flow) float64 { return f.HandshakesPerSecond })
	// A count of random events varies by its square root.
	seconds := c.Plan.Scenarios[0].Load.Duration.Std().Seconds()
	slack := handshakes*Tolerance + 3*math.Sqrt(handshakes*seconds+1)/seconds + c.MeasuredQPS*tailShare
	c.require(math.Abs(c.MeasuredHandshakesPerSecond-handshakes) <= slack,
		"The trial had %s handshakes a second where %s were sized for, "+
			"so its connections did not behave as the model's.", n(c.MeasuredHandshakesPerSecond), n(handshakes))

	c.Confirmed = len(c.Problems) == 0
}

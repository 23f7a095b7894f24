package dnssec

import (
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"math"
	"slices"

	"dnslab/internal/analysis/derive"
	"dnslab/internal/analysis/model"
	"dnslab/internal/analysis/plot"
	"dnslab/internal/unit"
)

// Projection says how many cores verifying needs as the most popular domains sign. Its inputs are
// one traced scenario to fit, and benchmarks by the actor verify.
type Projection struct{}

// ProjectionSettings are the keys under "with". They choose the point that the metrics are for.
type ProjectionSettings struct {
	Outgoing   unit.Rate  `json:"outgoing" jsonschema_description:"Outgoing queries per second. Default: the highest that was measured."`
	Deployment unit.Share `json:"deployment" jsonschema_description:"The share of domains that is signed, the most popular first."`
	Algorithm  string     `json:"algorithm" jsonschema:"enum=rsa1024,enum=rsa2048,enum=p256,enum=p384,enum=ed25519,enum=ed448" jsonschema_description:"What they sign with."`
}

// Settings implements derive.Kind.
func (Projection) Settings() any { return &ProjectionSettings{Deployment: 1, Algorithm: "p256"} }

// outlook is a model with the popularity that varies its signed share.
type outlook struct {
	model      model.Model
	popularity model.Popularity
	peak       float64
}

func outlookOf(in derive.Input) (o outlook, err error) {
	m, slots, err := FitOf(in, model.LeastSquares)
	if err != nil {
		return o, err
	}
	p, err := PopularityOf(in.Trials...)
	return outlook{m, p, slices.Max(model.Column(slots, model.Q))}, err
}

func (o outlook) needed(q, deployment float64) float64 {
	return o.model.WithSignedShare(o.popularity.SignedShare(deployment)).Verifications(q)
}

// Derive implements derive.Kind.
func (k Projection) Derive(settings json.RawMessage, of []derive.Input) (r derive.Result, err error) {
	s, err := derive.SettingsOf[ProjectionSettings](k, settings)
	if err != nil {
		return r, err
	}
	if s.Deployment < 0 || s.Deployment > 1 {
		return r, fmt.Errorf("its deployment is %s, which is no share", s.Deployment)
	}
	speeds, traffic := Speeds(of)
	chosen := slices.IndexFunc(speeds, func(speed Speed) bool { return speed.Name == s.Algorithm })
	if len(traffic) != 1 {
		return r, fmt.Errorf("it needs one scenario to fit beside the benchmarks, and has %d", len(traffic))
	} else if chosen < 0 {
		return r, errors.New("it needs the speed of " + s.Algorithm + ": add a scenario with the actor verify")
	}
	in := traffic[0]
	whole, err := outlookOf(in)
	if err != nil {
		return r, err
	}
	q := cmp.Or(float64(s.Outgoing), whole.peak)
	r = derive.Result{Label: "projected", Rounds: map[int]map[string]float64{}, Plots: whole.plots(q, speeds), Tables: []plot.Table{whole.table(q, speeds)}}
	for _, t := range in.Trials {
		own, err := outlookOf(derive.Input{ID: in.ID, Trials: []derive.Trial{t}})
		if speed, timed := speeds[chosen].Rounds[t.Round]; err == nil && timed {
			needed := own.needed(q, float64(s.Deployment))
			r.Rounds[t.Round] = map[string]float64{"needed_verifications_per_second": needed, "verification_cores": needed / speed}
		}
	}
	r.Notes = []string{fmt.Sprintf("Projected from %s, which reached %s outgoing queries/s. Only the crypto library's CPU time is counted: \"dnslab model\" adds the rest.",
		titleOf(in), unit.Number(whole.peak))}
	return r, nil
}

// plots cuts the paper's surface both ways. Logarithmic axes have room for every algorithm's limit.
func (o outlook) plots(q float64, speeds []Speed) []plot.Plot {
	y := plot.Axis{Label: "Verifications needed/s", Log: true}
	byRate := plot.Plot{Title: "By outgoing rate", X: plot.Axis{Label: axis(model.Q).Label, Log: true}, Y: y}
	byShare := plot.Plot{Title: "At " + unit.Number(q) + " outgoing queries/s", X: deploymentAxis, Y: y}
	add := func(s *plot.Series, x, needed float64) {
		if needed >= 1 {
			s.Points = append(s.Points, plot.Point{X: x, Y: needed})
		}
	}
	for colour, d := range []float64{0.01, 0.1, 1} {
		s := plot.Series{Name: percent(d) + " of domains signed", Style: plot.Dashed, Colour: colour}
		// From a quarter of q to nearly 100 times it.
		for step := range 27 {
			x := q / 4 * math.Pow(1.25, float64(step))
			add(&s, x, o.needed(x, d))
		}
		byRate.Series = append(byRate.Series, s)
	}
	curve := plot.Series{Style: plot.Dashed, Colour: 3}
	for x := 1.0; x <= 100; x++ {
		add(&curve, x, o.needed(q, x/100))
	}
	for _, s := range speeds {
		byShare.Rules = append(byShare.Rules, plot.Rule{Label: s.Title, At: s.Median()})
	}
	byShare.Series, byRate.Rules = []plot.Series{curve}, append(slices.Clone(byShare.Rules), plot.Rule{Label: unit.Number(q), At: q, Upright: true})
	return []plot.Plot{byRate, byShare}
}

func (o outlook) table(q float64, speeds []Speed) plot.Table {
	t := plot.Table{Title: "Cores for verifying at " + unit.Number(q) + " outgoing queries/s, by the share of domains signed", Columns: []string{"Algorithm"}}
	for _, d := range deployments {
		t.Columns = append(t.Columns, percent(d))
	}
	t.Columns = append(t.Columns, "Q that fills a core at 100%")
	for _, s := range speeds {
		row, full := []string{s.Title}, absent
		for _, d := range deployments {
			row = append(row, unit.Number(o.needed(q, d)/s.Median()))
		}
		if limit, ok := o.model.WithSignedShare(1).Outgoing(s.Median()); ok {
			full = unit.Number(limit)
		}
		t.Rows = append(t.Rows, append(row, full))
	}
	return t
}

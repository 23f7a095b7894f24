package dnssec

import (
	"cmp"
	"errors"
	"fmt"
	"math"
	"slices"
	"sort"

	"github.com/samber/lo"

	"dnslab/internal/analysis/derive"
	"dnslab/internal/analysis/model"
	"dnslab/internal/analysis/plot"
	"dnslab/internal/unit"
)

// Projection says how many cores verifying needs as the most popular domains sign. Its inputs are
// one traced scenario to fit, and benchmarks by the actor verify.
var Projection = derive.New(project, func(s *ProjectionSettings) { s.Deployment, s.Algorithm = 1, "p256" })

// ProjectionSettings are the keys under "with". They choose the point that the metrics are for.
type ProjectionSettings struct {
	Outgoing   unit.Rate  `json:"outgoing" jsonschema_description:"Outgoing queries per second. Default: the highest that was measured."`
	Deployment unit.Share `json:"deployment" jsonschema_description:"The share of domains that is signed, the most popular first."`
	Algorithm  string     `json:"algorithm" jsonschema:"enum=rsa1024,enum=rsa2048,enum=p256,enum=p384,enum=ed25519,enum=ed448" jsonschema_description:"What they sign with."`
}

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

func project(s *ProjectionSettings, of []derive.Input) (r derive.Result, err error) {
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
	median := speeds[chosen].Median()
	for _, t := range in.Trials {
		if own, err := outlookOf(derive.Input{ID: in.ID, Trials: []derive.Trial{t}}); err == nil {
			// The round's own, so that the interval covers the spread of the speed too.
			speed := cmp.Or(speeds[chosen].Rounds[t.Round], median)
			needed := own.needed(q, float64(s.Deployment))
			fitting := sort.Search(100, func(percent int) bool { return own.needed(q, float64(percent+1)/100) > speed })
			r.Rounds[t.Round] = map[string]float64{
				"needed_verifications_per_second": needed, "verification_cores": needed / speed, "fitting_percent": float64(fitting),
			}
		}
	}
	r.Notes = []string{fmt.Sprintf("Projected from %s, which reached %s outgoing queries/s, for a core at this host's median of %s verifications/s. "+
		"Only the crypto library's CPU time is counted: \"dnslab model\" adds the rest.", titleOf(in), unit.Number(whole.peak), unit.Number(median))}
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
	t.Columns = slices.Concat(t.Columns, deploymentHeads, []string{"Q that fills a core at 100%"})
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

// Popularity ranks the domains by a resolver's outgoing queries, and gives the signed share if the
// most popular sign first.
var Popularity = derive.New(rankDomains, nil)

var deploymentHeads = lo.Map(deployments, func(d float64, _ int) string { return percent(d) })

func rankDomains(_ *struct{}, of []derive.Input) (derive.Result, error) {
	ranks := plot.Plot{Title: "Measured popularity", X: plot.Axis{Label: "Domains by rank", Log: true}, Y: plot.Axis{Label: "Outgoing queries", Log: true}}
	shares := plot.Plot{Title: "Projected signed share (Eq. 3)", X: deploymentAxis, Y: plot.Axis{Label: "Signed share (%)"}}
	table := plot.Table{Title: "Projected signed share, by the share of domains that sign", Columns: []string{"Scenario", "Domains seen"}}
	table.Columns = append(table.Columns, deploymentHeads...)
	for colour, in := range of {
		p, err := PopularityOf(in.Trials...)
		if err != nil {
			return derive.Result{}, fmt.Errorf("in %s: %w", in.ID, err)
		}
		measured, projected := plot.Series{Name: titleOf(in), Colour: colour}, plot.Series{Name: titleOf(in), Colour: colour, Style: plot.Dashed}
		for i := 0; i < len(p); i += 1 + i/50 {
			measured.Points = append(measured.Points, plot.Point{X: float64(i + 1), Y: p[i]})
		}
		for x := range 101 {
			projected.Points = append(projected.Points, plot.Point{X: float64(x), Y: 100 * p.SignedShare(float64(x)/100)})
		}
		row := []string{titleOf(in), unit.Number(float64(len(p)))}
		for _, d := range deployments {
			row = append(row, percent(p.SignedShare(d)))
		}
		ranks.Series, shares.Series, table.Rows = append(ranks.Series, measured), append(shares.Series, projected), append(table.Rows, row)
	}
	return derive.Result{Plots: []plot.Plot{ranks, shares}, Tables: []plot.Table{table}}, nil
}

// Deployment checks the projection. Of its inputs, those on an Internet whose popular zones sign
// first are set beside what the one other input predicts for them.
var Deployment = derive.New(checkProjection, nil)

func checkProjection(_ *struct{}, of []derive.Input) (r derive.Result, err error) {
	var base, deployed []derive.Input
	signed := map[string]float64{}
	for _, in := range of {
		w, err := worldOf(in)
		if err != nil {
			return r, err
		}
		if signed[in.ID] = w.Signed; w.PopularFirst {
			deployed = append(deployed, in)
		} else {
			base = append(base, in)
		}
	}
	if len(base) != 1 || deployed == nil {
		return r, errors.New("it needs one scenario to fit, and at least one other with popular_first: true under servers.internet")
	}
	o, err := outlookOf(base[0])
	if err != nil {
		return r, err
	}
	slices.SortStableFunc(deployed, func(a, b derive.Input) int { return cmp.Compare(signed[a.ID], signed[b.ID]) })
	table := plot.Table{Title: "Projected from " + titleOf(base[0]), Columns: []string{
		"Domains signed", "Measured Q/s", "Projected Rs/R", "Measured Rs/R", "Projected Sv/s", "Measured Sv/s", "Projection's error",
	}}
	measured, projected := plot.Series{Name: "Measured", Style: plot.Joined}, plot.Series{Name: "Projected at the measured Q", Style: plot.Dashed, Colour: 1}
	r.Rounds = map[int]map[string]float64{}
	for _, in := range deployed {
		if in = keptUp(in, &r); len(in.Trials) == 0 {
			continue
		}
		var trials []model.Slot
		d := signed[in.ID]
		for _, t := range in.Trials {
			if s, ok := model.SlotOf(t.Values); ok && s[model.Sv] > 0 {
				wrong := 100 * math.Abs(o.needed(s[model.Q], d)/s[model.Sv]-1)
				trials, r.Rounds[t.Round] = append(trials, s), map[string]float64{errorMetric: max(wrong, r.Rounds[t.Round][errorMetric])}
			}
		}
		if trials == nil {
			return r, fmt.Errorf("%s counted no verifications: give its resolver count_verifications: true", in.ID)
		}
		median := func(variable int) float64 { return model.Median(model.Column(trials, variable)) }
		verified, needed := model.Column(trials, model.Sv), o.needed(median(model.Q), d)
		table.Rows = append(table.Rows, []string{
			percent(d), spread(model.Column(trials, model.Q)), percent(o.popularity.SignedShare(d)), percent(median(model.Rs) / median(model.R)),
			unit.Number(needed), spread(verified), fmt.Sprintf("%+.0f%%", 100*(needed/median(model.Sv)-1)),
		})
		measured.Points = append(measured.Points, plot.Point{X: 100 * d, Y: median(model.Sv), Low: slices.Min(verified), High: slices.Max(verified)})
		projected.Points = append(projected.Points, plot.Point{X: 100 * d, Y: needed})
	}
	if table.Rows == nil {
		return r, errors.New("every deployment lost over 5% of its queries: lower the rate, or use a quieter host")
	}
	r.Tables = []plot.Table{table}
	r.Plots = []plot.Plot{{X: deploymentAxis, Y: axis(model.Sv), Series: []plot.Series{measured, projected}}}
	return r, nil
}

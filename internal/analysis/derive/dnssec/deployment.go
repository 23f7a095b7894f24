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

// Deployment checks the projection. Of its inputs, those on an Internet whose popular zones sign
// first are set beside what the one other input predicts for them.
type Deployment struct{}

const errorMetric = "projection_error_percent"

// Settings implements derive.Kind.
func (Deployment) Settings() any { return &struct{}{} }

// Derive implements derive.Kind.
func (Deployment) Derive(_ json.RawMessage, of []derive.Input) (r derive.Result, err error) {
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

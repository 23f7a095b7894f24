package dnssec

import (
	"encoding/json"
	"fmt"
	"math"
	"slices"

	"gonum.org/v1/gonum/stat"

	"dnslab/internal/analysis/derive"
	"dnslab/internal/analysis/model"
	"dnslab/internal/analysis/plot"
	"dnslab/internal/metric"
	"dnslab/internal/unit"
)

// Fit fits the model to one scenario, once for each round. Its Detail is the model of all rounds together.
var Fit = derive.New(fitRounds, func(s *FitSettings) { s.Estimator = model.LeastSquares })

// FitKind is its name in a study.
const FitKind = "model"

// FitSettings are the keys under "with".
type FitSettings struct {
	Estimator model.Estimator `json:"estimator" jsonschema:"enum=least-squares,enum=theil-sen" jsonschema_description:"How each stage's line is fitted."`
}

// The first four are the slopes of the stages, in their order.
var fitMetrics = metric.From(FitKind)

func fitRounds(s *FitSettings, of []derive.Input) (r derive.Result, err error) {
	if len(of) != 1 {
		return r, fmt.Errorf("it fits one scenario, and has %d: use a matrix for more", len(of))
	}
	whole, slots, err := FitOf(of[0], s.Estimator)
	if err != nil {
		return r, err
	}
	r.Rounds = map[int]map[string]float64{}
	for _, t := range of[0].Trials {
		own := Slots(t)
		m, err := model.Fit(own, s.Estimator)
		if err != nil {
			r.Notes = append(r.Notes, fmt.Sprintf("Round %d has no fit: %v.", t.Round, err))
			continue
		}
		values := map[string]float64{"model_a": m.Composed().Slope, "model_b": m.Composed().Intercept}
		for i, stage := range m {
			values[fitMetrics[i].Name] = stage.Slope
		}
		if r2, ok := model.HeldOutR2(own, s.Estimator); ok {
			// R² is one less the mean squared error over the variance.
			mean, variance := stat.PopMeanVariance(model.Column(own, model.Sv), nil)
			values["held_out_r2"], values["held_out_error_percent"] = r2, 100*math.Sqrt((1-r2)*variance)/mean
		}
		r.Rounds[t.Round] = values
	}
	r.Plots = []plot.Plot{{Title: titleOf(of[0]), X: axis(model.Q), Y: axis(model.Sv), Series: []plot.Series{
		scatter("Measured", 0, slots, model.Q, model.Sv), fitted("Sv = aQ + b", 0, whole.Composed(), model.Column(slots, model.Q)),
	}}}
	r.Detail, err = json.Marshal(map[string]any{"estimator": s.Estimator, "slots": len(slots), "stages": whole, "composed": whole.Composed()})
	return r, err
}

// Stages draws each stage's slots and line for several scenarios together.
var Stages = derive.New(drawStages, nil)

// StagesSettings are the keys under "with".
type StagesSettings struct {
	TheilSen bool `json:"theil_sen" jsonschema_description:"Fit by Theil-Sen as well as by least squares."`
}

func drawStages(s *StagesSettings, of []derive.Input) (r derive.Result, err error) {
	estimators := []model.Estimator{model.LeastSquares}
	if s.TheilSen {
		estimators = model.Estimators
	}
	for from := range model.Sv {
		r.Plots = append(r.Plots, plot.Plot{Title: fitMetrics[from].Label, X: axis(from), Y: axis(from + 1)})
	}
	table := plot.Table{Title: "The model, from the slots of all rounds", Columns: []string{"Scenario", "Slots", "R/Q", "Rs/R", "S/Rs", "Sv/S", "a", "b", "R², held out"}}
	for _, in := range of {
		for i, by := range estimators {
			m, slots, err := FitOf(in, by)
			if err != nil {
				return r, err
			}
			colour, name, lineName := len(table.Rows), titleOf(in), ""
			if s.TheilSen {
				name += ", " + by.Title()
				lineName = name
			}
			row := []string{name, fmt.Sprint(len(slots))}
			for from, stage := range m {
				p := &r.Plots[from]
				if i == 0 {
					p.Series = append(p.Series, scatter(titleOf(in), colour, slots, from, from+1))
				}
				p.Series, row = append(p.Series, fitted(lineName, colour, stage, model.Column(slots, from))), append(row, unit.Number(stage.Slope))
			}
			quality := absent
			if r2, ok := model.HeldOutR2(slots, by); ok {
				quality = fmt.Sprintf("%.3f", r2)
			}
			table.Rows = append(table.Rows, append(row, unit.Number(m.Composed().Slope), unit.Number(m.Composed().Intercept), quality))
		}
	}
	r.Tables = []plot.Table{table}
	return r, nil
}

// mostPoints keeps the drawing of a long run small. The fit takes every slot.
const mostPoints = 400

func scatter(name string, colour int, slots []model.Slot, x, y int) plot.Series {
	s := plot.Series{Name: name, Style: plot.Scatter, Colour: colour}
	for some := range slices.Chunk(slots, 1+len(slots)/mostPoints) {
		s.Points = append(s.Points, plot.Point{X: some[0][x], Y: some[0][y]})
	}
	return s
}

// fitted draws a line only as far as there are measurements.
func fitted(name string, colour int, l model.Line, x []float64) plot.Series {
	low, high := slices.Min(x), slices.Max(x)
	return plot.Series{Name: name, Style: plot.Dashed, Colour: colour, Points: []plot.Point{{X: low, Y: l.At(low)}, {X: high, Y: l.At(high)}}}
}

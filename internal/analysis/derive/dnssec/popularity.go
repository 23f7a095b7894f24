package dnssec

import (
	"encoding/json"
	"fmt"

	"dnslab/internal/analysis/derive"
	"dnslab/internal/analysis/plot"
	"dnslab/internal/unit"
)

// Popularity ranks the domains by a resolver's outgoing queries, and gives the signed share if the
// most popular sign first.
type Popularity struct{}

// Settings implements derive.Kind.
func (Popularity) Settings() any { return &struct{}{} }

// deployments are the shares of domains in tables and drawings.
var deployments = []float64{0.01, 0.1, 0.25, 0.5, 1}

// Derive implements derive.Kind.
func (Popularity) Derive(_ json.RawMessage, of []derive.Input) (derive.Result, error) {
	ranks := plot.Plot{Title: "Measured popularity", X: plot.Axis{Label: "Domains by rank", Log: true}, Y: plot.Axis{Label: "Outgoing queries", Log: true}}
	shares := plot.Plot{Title: "Projected signed share (Eq. 3)", X: deploymentAxis, Y: plot.Axis{Label: "Signed share (%)"}}
	table := plot.Table{Title: "Projected signed share, by the share of domains that sign", Columns: []string{"Scenario", "Domains seen"}}
	for _, d := range deployments {
		table.Columns = append(table.Columns, percent(d))
	}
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

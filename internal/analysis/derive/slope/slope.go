// Package slope is the analysis that fits a straight line through several scenarios, such as
// memory against connections.
package slope

import (
	"cmp"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"

	"gonum.org/v1/gonum/stat"

	"dnslab/internal/analysis/derive"
	"dnslab/internal/analysis/plot"
	"dnslab/internal/metric"
	"dnslab/internal/record"
)

const (
	process = "rss_growth_mb"
	kernel  = "kernel_growth_mb"
)

// ReservedKB is what a server takes, as it starts, for each connection that its limit allows.
// No growth during a trial shows it.
func ReservedKB(server string) float64 {
	if server == "unbound" {
		return 31
	}
	return 0
}

// Kind is the analysis.
var Kind = derive.New(fit, func(s *Settings) { s.X, s.Y = "server_connections", []string{process, kernel} })

// Settings are the keys under "with".
type Settings struct {
	X string   `json:"x" jsonschema:"format=metric" jsonschema_description:"The metric that differs between the scenarios. Default: server_connections."`
	Y []string `json:"y" jsonschema:"format=metric" jsonschema_description:"Metrics of one unit, which are added up. Default: rss_growth_mb and kernel_growth_mb."`
}

// fit goes by least squares, once for each round that every input has: a line through other points
// would be the estimate of something else.
func fit(s *Settings, of []derive.Input) (derive.Result, error) {
	if len(s.Y) == 0 {
		return derive.Result{}, errors.New("a slope needs a metric to fit: name one in with.y")
	}
	if len(of) < 2 {
		return derive.Result{}, fmt.Errorf("a slope needs valid trials of two scenarios, and has those of %d", len(of))
	}
	byRound := map[int][]map[string]float64{}
	for _, input := range of {
		for _, t := range input.Trials {
			byRound[t.Round] = append(byRound[t.Round], t.Values)
		}
	}
	maps.DeleteFunc(byRound, func(_ int, trials []map[string]float64) bool { return len(trials) < len(of) })

	r := derive.Result{Rounds: map[int]map[string]float64{}}
	reservedMB := map[string]float64{}
	if kb := ReservedKB(of[0].Target); kb > 0 && metric.Named(s.X).Is(metric.Connections) &&
		slices.Contains(s.Y, process) {
		reservedMB[process] = kb / 1000
		r.Notes = append(r.Notes, fmt.Sprintf("The slope includes the %g kB that %s takes, as it starts, for each "+
			"connection that it allows. The points show only what it took later.", kb, of[0].Target))
	}
	if s.lacksSockets(slices.Concat(slices.Collect(maps.Values(byRound))...)) {
		reservedMB[kernel] = record.TCPSocketKB / 1000
		r.Notes = append(r.Notes, fmt.Sprintf("This host does not charge a TCP socket itself to the server, so the kernel's "+
			"slope includes %g kB for it that was not measured.", record.TCPSocketKB))
	}
	drawing := plot.Plot{Title: "Each trial, and a line through all", X: plot.Axis{Label: label(s.X)}, Y: plot.Axis{Label: label(strings.Join(s.Y, ", "))}}
	for colour, y := range s.Y {
		var all points
		for _, round := range slices.Sorted(maps.Keys(byRound)) {
			p, ok := pointsOf(byRound[round], s.X, y)
			if !ok {
				continue
			}
			if r.Rounds[round] == nil {
				r.Rounds[round] = map[string]float64{}
			}
			// Least squares is linear, so the lines of the parts add up to the line of their sum.
			intercept, slope := stat.LinearRegression(p.x, p.y, nil, false)
			slope += reservedMB[y]
			r.Rounds[round]["slope"] += slope
			r.Rounds[round]["intercept"] += intercept
			if name := perConnection[y]; name != "" && metric.Named(s.X).Is(metric.Connections) {
				r.Rounds[round][name] = 1000 * slope
			}
			all.x, all.y = append(all.x, p.x...), append(all.y, p.y...)
		}
		if all.x == nil {
			r.Notes = append(r.Notes, fmt.Sprintf("No round has %s at two values of %s, so it has no slope.", y, s.X))
			continue
		}
		drawing.Series = append(drawing.Series, all.series(label(y), colour)...)
	}
	for round, values := range r.Rounds {
		s.finish(values, byRound[round])
		if len(values) == 0 {
			delete(r.Rounds, round)
		}
	}
	if len(r.Rounds) == 0 {
		return derive.Result{}, fmt.Errorf("no round has %s in every scenario, at two or more values of %s: check the names, and that the scenarios differ in %[2]s",
			strings.Join(s.Y, " and "), s.X)
	}
	r.Plots = []plot.Plot{drawing}
	return r, nil
}

// lacksSockets reports whether the kernel's slope, over all rounds, is one of TCP connections without their sockets.
func (s *Settings) lacksSockets(trials []map[string]float64) bool {
	overTCP := slices.ContainsFunc(trials, func(values map[string]float64) bool { return 2*values["tcp_sockets"] > values[s.X] })
	if !overTCP || !metric.Named(s.X).Is(metric.Connections) || !slices.Contains(s.Y, kernel) {
		return false
	}
	p, ok := pointsOf(trials, s.X, kernel)
	_, slope := stat.LinearRegression(p.x, p.y, nil, false)
	return ok && record.LacksTCPSocket(1000*slope)
}

var perConnection = map[string]string{process: "process_kb_per_connection", kernel: "kernel_kb_per_connection"}

// label has words for the default metrics. Others go by their names, which hold their units.
func label(metric string) string {
	return cmp.Or(map[string]string{
		"server_connections": "Connections open at the server", process: "Process", kernel: "Kernel", process + ", " + kernel: "Growth of memory (MB)",
	}[metric], metric)
}

// finish keeps a sum only if all its parts are in it.
func (s *Settings) finish(values map[string]float64, trials []map[string]float64) {
	for _, y := range s.Y {
		if _, ok := pointsOf(trials, s.X, y); !ok {
			delete(values, "slope")
			delete(values, "intercept")
		}
	}
	own, hasOwn := values[perConnection[process]]
	if sockets, ok := values[perConnection[kernel]]; ok && hasOwn {
		values["kb_per_connection"] = own + sockets
	}
}

type points struct{ x, y []float64 }

// pointsOf reports false unless every trial has both metrics, and x differs between them.
func pointsOf(trials []map[string]float64, x, y string) (points, bool) {
	var p points
	for _, values := range trials {
		vx, hasX := values[x]
		vy, hasY := values[y]
		if !hasX || !hasY {
			return p, false
		}
		p.x, p.y = append(p.x, vx), append(p.y, vy)
	}
	return p, slices.Min(p.x) < slices.Max(p.x)
}

// series draws the points of all rounds, and one line through them.
func (p points) series(name string, colour int) []plot.Series {
	scatter, line := plot.Series{Name: name, Style: plot.Scatter, Colour: colour}, plot.Series{Style: plot.Dashed, Colour: colour}
	for i, x := range p.x {
		scatter.Points = append(scatter.Points, plot.Point{X: x, Y: p.y[i]})
	}
	intercept, slope := stat.LinearRegression(p.x, p.y, nil, false)
	for _, x := range []float64{slices.Min(p.x), slices.Max(p.x)} {
		line.Points = append(line.Points, plot.Point{X: x, Y: intercept + slope*x})
	}
	return []plot.Series{scatter, line}
}

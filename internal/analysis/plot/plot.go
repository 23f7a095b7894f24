// Package plot describes drawings and tables as data. Package report draws them.
package plot

// Plot is one panel.
type Plot struct {
	Title  string
	X, Y   Axis
	Series []Series
	// Rules are labelled lines across the panel, such as a limit.
	Rules []Rule
	// Tracks make it a timeline of spans along X, in place of Series and Y.
	Tracks []Track
}

// Axis is labelled with its unit, as in "Memory (MB)".
type Axis struct {
	Label string
	Log   bool
}

// Style is how a series is drawn.
type Style int

// The styles.
const (
	Line Style = iota
	// Dashed is for what is fitted, modelled or projected.
	Dashed
	Scatter
	// Joined is a line with its points marked, and their ranges as bars.
	Joined
)

// Series is a set of points. Those with the same Colour go together, such as a scatter and its fit.
type Series struct {
	// Name is its entry in the legend. One with no name has none.
	Name   string
	Style  Style
	Colour int
	Points []Point
}

// Point may have a range, where Low is below High. Along a Line the ranges make a band.
type Point struct {
	X, Y, Low, High float64
}

// Rule is level at a value of Y, or upright at a value of X.
type Rule struct {
	Label   string
	At      float64
	Upright bool
}

// Track is a row of a timeline. Spans that overlap are stacked within it.
type Track struct {
	Name  string
	Spans []Span
}

// Span is something with a start and an end. One too short to see is drawn as a cross.
type Span struct {
	From, To float64
	// Kind decides its colour, and is an entry in the legend.
	Kind string
	// Label is written in it, where there is room.
	Label string
}

// Table is text in rows, with the first cell of each as its heading.
type Table struct {
	Title   string     `json:"title,omitempty"`
	Columns []string   `json:"columns"`
	Rows    [][]string `json:"rows"`
}

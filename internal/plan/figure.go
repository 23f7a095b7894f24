package plan

// Figure is a drawing in the report.
type Figure struct {
	ID string `json:"id"`
	// Kind is "bars" (one panel per metric), "stack" (bars whose parts are the metrics),
	// "timeline" (throughput and percentiles over time), "percentiles" (log-percentile latency curves),
	// "sweep" (latency against offered load),
	// "bands" (one panel per metric over time, as the rounds' mean and range), "lines" (one panel per
	// metric, against X), "table" (Scenarios by Metrics, or Lines by Columns for one metric) or
	// "analysis" (the drawings and tables of the analyses in Scenarios).
	Kind    string `json:"kind"`
	Title   string `json:"title"`
	Caption string `json:"caption,omitempty"`
	// Scenarios are the ids of scenarios, their parts or analyses, those in Lines included. Some may be missing from a run.
	Scenarios []string `json:"scenarios"`
	Metrics   []string `json:"metrics,omitempty"`
	// X is the metric along the bottom of a lines figure.
	X string `json:"x,omitempty"`
	// Lines are a lines figure's curves, or a table's rows, whose cells Columns names.
	Lines   []Line   `json:"lines,omitempty"`
	Columns []string `json:"columns,omitempty"`
}

// Line is a series of scenarios in a figure.
type Line struct {
	Title     string   `json:"title"`
	Scenarios []string `json:"scenarios"`
}

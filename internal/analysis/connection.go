package analysis

import (
	"cmp"

	"dnslab/internal/analysis/stats"
	"dnslab/internal/load"
)

// Connection holds the choices that move a connected transport's figures severalfold. What the
// engine or the server could not tell is empty.
type Connection struct {
	// Key is the type of the certificate's key, and TLS the version and key exchange.
	Key string `json:"key,omitempty"`
	TLS string `json:"tls,omitempty"`
	// Resumption is "on" or "off" as asked for, and empty without TLS.
	Resumption string `json:"resumption,omitempty"`
	// PipelineCap is the most queries allowed on one connection at once, or zero for no cap.
	// Pipeline is the depth reached: the median of the trials' means, and the highest of all.
	PipelineCap int        `json:"pipeline_cap"`
	Pipeline    load.Depth `json:"pipeline,omitzero"`
}

func (e *examination) connection() *Connection {
	c := &Connection{TLS: e.Outcome.Connections.TLS, PipelineCap: e.Shape.Pipeline, Pipeline: e.Outcome.Pipeline}
	switch {
	case e.Shape.Transport.Encrypted() || c.TLS != "":
		c.Key, c.Resumption = e.Server().Key, "off"
		if e.Shape.Resume {
			c.Resumption = "on"
		}
	case e.Shape.Transport == load.UDP:
		return nil
	}
	return c
}

func commonConnection(valid []Trial) *Connection {
	var all Connection
	var depths []float64
	for _, f := range valid {
		if c := f.connection; c != nil {
			all.Key, all.TLS, all.Resumption, all.PipelineCap = cmp.Or(all.Key, c.Key), cmp.Or(all.TLS, c.TLS), c.Resumption, c.PipelineCap
			all.Pipeline.Max, depths = max(all.Pipeline.Max, c.Pipeline.Max), append(depths, c.Pipeline.Mean)
		}
	}
	if depths == nil {
		return nil
	}
	all.Pipeline.Mean = stats.Median(depths).Center
	return &all
}

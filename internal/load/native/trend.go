package native

import "time"

// trend holds the sums for a regression of latency on the time at which a query was due.
type trend struct{ n, x, y, xx, xy, yy float64 }

func (t *trend) add(due, latency time.Duration) {
	x, y := float64(due)*1e-9, float64(latency)*1e-9
	t.n, t.x, t.y = t.n+1, t.x+x, t.y+y
	t.xx, t.xy, t.yy = t.xx+x*x, t.xy+x*y, t.yy+y*y
}

// flat reports whether the slope is within three standard errors of none. A handful of queries shows nothing.
func (t trend) flat() bool {
	const fewest, errors = 10, 3
	xx, xy, yy := t.n*t.xx-t.x*t.x, t.n*t.xy-t.x*t.y, t.n*t.yy-t.y*t.y
	return t.n >= fewest && xy*xy*(t.n-2) < errors*errors*(xx*yy-xy*xy)
}

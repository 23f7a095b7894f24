package dnssec

// deployments are the shares of domains in tables and drawings.
var deployments = []float64{0.01, 0.1, 0.25, 0.5, 1}

package dnssec

const errorMetric = "projection_error_percent"

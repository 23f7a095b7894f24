package report

import (
	"fmt"
	"strings"

	"dnslab/internal/record"
)

// ownNotice says which server outside the lab was measured, and how much of it was seen.
func ownNotice(o *record.Own) notice {
	seen := "The server's side was not seen: there is no figure for its CPU, its memory or the queries that it received."
	if o.Exporter != "" {
		seen = "Its counts are from its exporter, and include any other clients. Its CPU and memory were not seen."
	}
	name := o.Address
	if o.TLSName != "" {
		name += " (" + o.TLSName + ")"
	}
	return notice{Head: "Your own server.", Text: strings.Join([]string{
		fmt.Sprintf(`The target "own" is %s, outside the lab, with a cap of %s queries/s.`, oneLine(name), count(o.MaxRate)),
		seen, "Latency includes the network between.",
	}, " ")}
}

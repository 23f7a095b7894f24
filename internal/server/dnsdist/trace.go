package dnsdist

import (
	"context"
	"encoding/json"
	"fmt"
	"strings"

	"dnslab/internal/server"
)

// Trace is what Server.Trace returns.
type Trace struct {
	Queries []Query `json:"queries"`
	// Dropped counts the queries that came after the list was full.
	Dropped int `json:"dropped,omitempty"`
}

// Query is one query that dnsdist received.
type Query struct {
	// At is in seconds since 1970.
	At float64 `json:"at"`
	// Port is the client's, also behind haproxy.
	Port      int    `json:"port"`
	Transport string `json:"transport"`
	// Name has no final dot.
	Name string `json:"name"`
}

// trace reads the lines that compose/dnsdist/trace.lua keeps.
func trace(ctx context.Context, get server.Get) (json.RawMessage, error) {
	body, err := get(ctx, web+"/trace")
	if err != nil {
		return nil, err
	}
	trace := Trace{Queries: []Query{}}
	first, rest, _ := strings.Cut(string(body), "\n")
	if _, err := fmt.Sscanf(first, "dropped %d", &trace.Dropped); err != nil {
		return nil, fmt.Errorf("reading dnsdist's trace at %q: %w", first, err)
	}
	for line := range strings.Lines(rest) {
		var q Query
		if _, err := fmt.Sscan(line, &q.At, &q.Port, &q.Transport, &q.Name); err != nil {
			return nil, fmt.Errorf("reading dnsdist's trace at %q: %w", line, err)
		}
		if q.Name != "." {
			q.Name = strings.TrimSuffix(q.Name, ".")
		}
		trace.Queries = append(trace.Queries, q)
	}
	return json.Marshal(trace)
}

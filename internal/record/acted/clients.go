package acted

import (
	"cmp"
	"encoding/json"
	"fmt"
	"math"
	"strings"
	"time"
)

// Programs lists the real clients, as studies name them.
var Programs = []string{"chromium", "firefox", "dnscrypt-proxy"}

// Title returns a program's name as its makers write it.
func Title(program string) string {
	return cmp.Or(map[string]string{"chromium": "Chromium", "firefox": "Firefox"}[program], program)
}

// Clients is what the actor client stores. Its times are seconds since Started.
type Clients struct {
	Started  time.Time `json:"started"`
	Sessions []Session `json:"sessions"`
}

// Session is one program's part of a trial.
type Session struct {
	Program string `json:"program"`
	Version string `json:"version"`
	// Suffix ends every name that it was asked for, and no other.
	Suffix string `json:"suffix"`
	// Look-ups are due at AskFromSeconds, and then every EverySeconds before AskToSeconds.
	AskFromSeconds float64 `json:"ask_from_seconds"`
	AskToSeconds   float64 `json:"ask_to_seconds"`
	EverySeconds   float64 `json:"every_seconds"`
	// EndSeconds is when the watching ended, just before the program was stopped.
	EndSeconds float64 `json:"end_seconds"`
	// Answered counts the look-ups whose address the program obtained.
	Asked       int          `json:"asked"`
	Answered    int          `json:"answered"`
	Connections []Connection `json:"connections"`

	// Seen comes from a server's trace, and is nil without a whole one.
	Seen *Seen `json:"-"`
}

// Seen is what the server saw of a session.
type Seen struct {
	// Arrived counts the look-ups for which at least one query came over DoH.
	Arrived int
	// Queries holds the number on each connection, the vendor's own included. It is nil if look-ups
	// came from other ports than the connections had, as they do through a proxy.
	Queries []int
}

// Side is an end of a connection.
type Side string

// The sides.
const (
	Client Side = "client"
	Server Side = "server"
)

// Connection is one TCP connection to the server.
type Connection struct {
	// Port is its source port, by which the server's trace knows it.
	Port        int     `json:"port"`
	FromSeconds float64 `json:"from_seconds"`
	ToSeconds   float64 `json:"to_seconds"`
	// ClosedBy is the side that began to close it, and How is that side's "FIN" or "RST". Both are
	// empty if it was still open at the end.
	ClosedBy Side   `json:"closed_by,omitempty"`
	How      string `json:"how,omitempty"`
}

// query is an entry in dnsdist's trace.
type query struct {
	AtSeconds float64 `json:"at"`
	Port      int     `json:"port"`
	Transport string  `json:"transport"`
	Name      string  `json:"name"`
}

// Sessions returns a trial's sessions, with what the server saw of each.
func (r Record) Sessions() ([]Session, error) {
	var record Clients
	if err := json.Unmarshal(r.Own, &record); err != nil {
		return nil, fmt.Errorf("reading the clients' record: %w", err)
	}
	traced := r.Traces["dnsdist"]
	if traced == nil {
		return record.Sessions, nil
	}
	var trace struct {
		Queries []query
		Dropped int
	}
	if err := json.Unmarshal(traced, &trace); err != nil {
		return nil, fmt.Errorf("reading dnsdist's trace: %w", err)
	}
	if trace.Dropped == 0 {
		record.match(trace.Queries)
	}
	return record.Sessions, nil
}

// match gives each session its queries.
func (r Clients) match(queries []query) {
	type position struct{ session, connection int }
	byPort := map[int][]position{}
	for i, s := range r.Sessions {
		r.Sessions[i].Seen = &Seen{Queries: make([]int, len(s.Connections))}
		for j, c := range s.Connections {
			byPort[c.Port] = append(byPort[c.Port], position{i, j})
		}
	}
	arrived := map[string]bool{}
	for _, q := range queries {
		if q.Transport != "doh" {
			continue
		}
		// A port may be used twice, and the server's clock is not ours: take the connection nearest in time.
		at := q.AtSeconds - float64(r.Started.UnixMicro())/1e6
		nearest, gap := position{session: -1}, math.Inf(1)
		for _, p := range byPort[q.Port] {
			c := r.Sessions[p.session].Connections[p.connection]
			if d := max(c.FromSeconds-at, at-c.ToSeconds); d < gap {
				nearest, gap = p, d
			}
		}
		// A browser asks for the HTTPS record at _PORT._https.NAME (RFC 9460).
		name := strings.ToLower(q.Name)
		if _, host, found := strings.Cut(name, "._https."); found {
			name = host
		}
		for i, s := range r.Sessions {
			ours := strings.HasSuffix(name, s.Suffix)
			if ours && !arrived[name] {
				arrived[name] = true
				s.Seen.Arrived++
			}
			if i == nearest.session && s.Seen.Queries != nil {
				s.Seen.Queries[nearest.connection]++
			} else if ours {
				s.Seen.Queries = nil
			}
		}
	}
}

package trial

import (
	"bytes"
	"context"
	"crypto/sha256"
	"errors"
	"fmt"
	"io"
	"maps"
	"slices"

	"dnslab/internal/agent"
	"dnslab/internal/catalog"
	"dnslab/internal/plan"
	"dnslab/internal/workload"
	"dnslab/internal/workload/zone"
)

// ErrNoList means that a load names a query list that its zone lacks.
var ErrNoList = errors.New("load.list is wrong")

// queries is a cleaned file in a load pod.
type queries struct {
	path string
	// clients is the path of its clients' addresses, if the load needs them.
	clients string
	// warnings say what was left out of the user's file.
	warnings []string
	// subnets is set if they carry client subnets from the file.
	subnets bool
}

type queriesKey struct {
	generator *agent.Agent
	name      string
}

// putQueries gives a load pod the cleaned form of a load's queries, once.
func (r *Series) putQueries(ctx context.Context, generator *agent.Agent, l plan.Load, up *Setup) (queries, error) {
	z := up.Zone
	form, source := workload.FormFor(l.Shape, catalog.Can(l.Engine)), z.Queries
	if l.List != "" {
		if source = z.Lists[l.List]; source == nil {
			return queries{}, fmt.Errorf("%w: the zone under test has no list %q, but %q", ErrNoList, l.List, slices.Sorted(maps.Keys(z.Lists)))
		}
	}
	if l.Queries != "" {
		source = fmt.Appendf(nil, "%q %q %v %v", l.Queries, l.Columns, l.FromClients, up.Compared.LeaveOut != nil)
	}
	key := queriesKey{generator, fmt.Sprintf("queries-%.4x.%s", sha256.Sum256(source), form)}
	if q, done := r.queries[key]; done {
		return q, nil
	}

	q := queries{path: agent.Dir + "/" + key.name}
	var err error
	if l.Queries == "" {
		err = generator.Put(ctx, key.name, bytes.NewReader(source))
	} else {
		cleaned, sink := io.Pipe()
		reported := make(chan workload.Report, 1)
		options, clients := workload.Options{Columns: l.Columns, LeaveOut: up.Compared.LeaveOut}, new(bytes.Buffer)
		if l.FromClients {
			options.Clients, q.clients = clients, q.path+".clients"
		}
		go func() {
			report, err := options.Prepare(ctx, sink, string(l.Queries), form)
			sink.CloseWithError(err)
			reported <- report
		}()
		err = generator.Put(ctx, key.name, cleaned)
		cleaned.CloseWithError(errors.New("the load pod took no more"))
		report := <-reported
		if err == nil && l.FromClients {
			err = generator.Put(ctx, key.name+".clients", clients)
		}
		q.subnets = report.Subnets > 0
		if q.warnings = storedWarnings(report, z); report.Duration > 0 {
			r.captureRates[l.Queries] = float64(report.Queries) / report.Duration.Seconds()
		}
	}
	if err != nil {
		return q, fmt.Errorf("giving the load pod its queries: %w", err)
	}
	r.queries[key] = q
	return q, nil
}

// storedWarnings gives only a count for a private list, whose warnings quote its lines.
func storedWarnings(report workload.Report, z zone.Zone) []string {
	warnings := report.Warnings()
	if z.Private && report.Form == workload.List && len(warnings) > 0 {
		return []string{fmt.Sprintf(`The list of queries drew warnings, which "dnslab workload inspect" shows. Lines skipped: %d.`, report.Skipped)}
	}
	return warnings
}

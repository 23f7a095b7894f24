package workload

import (
	"context"
	"errors"
	"fmt"
	"io"
	"math"
	"math/rand/v2"
	"os"
	"time"
)

// Sampled is the report on a sample, with the size of the whole that it was taken from.
type Sampled struct {
	Report
	OfQueries, OfClients int
}

// Sample writes all the queries of a share of a capture's clients, and none of the others'. A client's own
// repeats, and so the cache hits that they cause, survive. With one seed, a smaller sample is part of a larger one.
func (o Options) Sample(ctx context.Context, dst io.Writer, path string, form Form, share float64, seed uint64) (Sampled, error) {
	if !(share > 0 && share <= 1) {
		return Sampled{}, &InputError{path, fmt.Errorf("a sample's share must be above 0 and at most 1, not %v", share)}
	}
	if info, err := os.Stat(path); err == nil && info.Mode()&os.ModeNamedPipe != 0 {
		return Sampled{}, &InputError{path, errors.New("sampling reads the capture twice, which a pipe does not allow: save it first")}
	}
	whole, err := o.Inspect(ctx, path)
	if err != nil {
		return Sampled{}, err
	}
	if whole.Form != Capture {
		return Sampled{}, &InputError{path, errors.New("a query list has no clients to sample: give a capture")}
	}
	wanted := int(math.Round(share * float64(whole.Clients)))
	if wanted == 0 {
		return Sampled{}, &InputError{path, fmt.Errorf("a share of %.3g is less than one of its %d clients: give at least 1/%[2]d", share, whole.Clients)}
	}
	rank := rand.New(rand.NewPCG(seed, 0)).Perm(whole.Clients)

	o.OnResponse = nil // It has seen them all.
	r, err := o.Open(ctx, path)
	if err != nil {
		return Sampled{}, err
	}
	defer r.Close()
	clients := numbering[uint32]{}
	var start time.Duration
	report, err := r.copyTo(dst, form, func() (Query, error) {
		for {
			q, err := r.Next()
			if err != nil {
				return q, err
			}
			// A capture that is still being written may have gained clients since the first pass.
			if int(q.Client) < len(rank) && rank[q.Client] < wanted {
				if len(clients) == 0 {
					start = q.At
				}
				q.At, q.Client = q.At-start, clients.of(q.Client)
				return q, nil
			}
		}
	})
	return Sampled{report, whole.Queries, whole.Clients}, err
}

package trial

import (
	"context"
	"time"

	"dnslab/internal/load"
	"dnslab/internal/record"
	"dnslab/internal/unit"
)

// A profile takes samples for profileSpan, and its load lasts a little longer, since perf takes a moment to start.
const profileSpan, profileLoad = 3 * time.Second, unit.Duration(4 * time.Second)

// profile is measure, with the server under test sampled after the warm-up. Where that cannot be done, the record says why.
func (r *Series) profile(ctx context.Context, up *Setup, spec load.Spec, t *record.Trial) error {
	sample, err := r.Servers.Profiler(ctx, up.Servers[0])
	if err != nil {
		t.Profile = &record.Profile{Problem: err.Error()}
		return nil //nolint:nilerr // The run goes on without it.
	}
	if spec.Duration > 0 {
		spec.Duration = max(spec.Duration, profileLoad)
	}
	up.alongside = func(ctx context.Context) {
		var taken record.Profile
		err := Rest(ctx, spec.Warmup.Std())
		if err == nil {
			taken, err = sample(ctx, profileSpan)
		}
		if err != nil {
			taken.Problem = err.Error()
		}
		t.Profile = &taken
	}
	return r.measure(ctx, up, spec, t)
}

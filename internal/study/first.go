package study

import (
	"context"

	"dnslab/internal/plan"
)

// FirstPass returns the plan of that profile, which has one round, for each of the plans' built-in studies that has it.
func FirstPass(ctx context.Context, plans []plan.Plan, options Options) (short []plan.Plan, _ error) {
	options.Profile = plan.FirstPassProfile
	for _, p := range plans {
		s, err := Open(p.Study)
		if err != nil {
			return nil, err
		}
		if s.root.Get("profiles", plan.FirstPassProfile) == nil {
			continue
		}
		if p, err = s.PlanContext(ctx, options); err != nil {
			return nil, err
		}
		short = append(short, p)
	}
	return short, nil
}

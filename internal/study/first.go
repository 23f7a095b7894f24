package study

import "context"

// FirstPassProfile is the profile with which a built-in study shortens each scenario, where a round
// of full length would keep a provisional report waiting.
const FirstPassProfile = "first-pass"

// FirstPass returns the plan of that profile, which has one round, for each of the plans' built-in studies that has it.
func FirstPass(ctx context.Context, plans []Plan, options Options) (short []Plan, _ error) {
	options.Profile = FirstPassProfile
	for _, plan := range plans {
		s, err := Open(plan.Study)
		if err != nil {
			return nil, err
		}
		if s.root.Get("profiles", FirstPassProfile) == nil {
			continue
		}
		if plan, err = s.PlanContext(ctx, options); err != nil {
			return nil, err
		}
		short = append(short, plan)
	}
	return short, nil
}

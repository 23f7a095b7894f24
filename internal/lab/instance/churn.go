package instance

import (
	"fmt"
	"math"

	"dnslab/internal/lab/environment"
	"dnslab/internal/load"
	"dnslab/internal/plan"
)

// churnPerPod is how many connections a second a pod can open without tcp_tw_reuse, which the
// restricted profile forbids. Each then holds one of 61,000 ports for 60 s, and once half are taken,
// Linux's search for a free one is what a trial measures. On OpenShift a pod has half as many.
func (s *Site) churnPerPod() float64 {
	if r, ok := s.Runner.(interface{ OpenShift() bool }); ok && r.OpenShift() {
		return 250
	}
	return 500
}

const whyChurnIsLimited = "a pod in your cluster keeps up only %.0f, since it may not reuse its ports"

func overTCP(t load.Transport) bool { return t == load.TCP || t == load.DoT || t == load.DoH }

// plannedChurn is the TCP connections that a load opens each second, as far as its shape tells.
func plannedChurn(s load.Shape) (rate float64) {
	if overTCP(s.Transport) && s.QueriesPerConnection > 0 {
		rate = float64(s.Rate) / float64(s.QueriesPerConnection)
	}
	if overTCP(s.Transport) && s.Lifetime > 0 {
		rate = max(rate, float64(s.Connections)/s.Lifetime.Std().Seconds())
	}
	return rate
}

// whyTooMuchChurn says why pods that cannot reuse ports cannot run a scenario, or returns nothing.
func whyTooMuchChurn(s plan.Scenario, churnPerPod float64) string {
	main := plannedChurn(s.Load.Shape)
	if main > churnPerPod*float64(s.LoadPods()) {
		return fmt.Sprintf("it opens %.0f connections a second, and "+whyChurnIsLimited+": give it pods: %.0f", main, churnPerPod, math.Ceil(main/churnPerPod))
	}
	first := main / float64(s.LoadPods())
	for _, further := range s.Loads {
		first += plannedChurn(further.Shape)
	}
	if first > churnPerPod {
		return fmt.Sprintf("its first pod opens %.0f connections a second, and "+whyChurnIsLimited, first, churnPerPod)
	}
	return ""
}

// Warnings says where the pods may have been the limit. It covers what no shape tells: closed loops,
// searches, replays and servers that hang up.
func (p *Pods) Warnings(spec load.Spec, outcome load.Outcome, pods int) []string {
	if p.Environment.Load.Runner != environment.Cluster {
		return nil
	}
	renewed := float64(outcome.Connections.Opened - max(int64(spec.Connections), outcome.Connections.Peak))
	// The margin is for a load that was planned at the limit.
	rate := renewed / float64(pods) / outcome.Total.Seconds
	if !overTCP(spec.Transport) && spec.Replay == nil || outcome.Total.Seconds == 0 || rate <= 1.1*p.churnPerPod() {
		return nil
	}
	return []string{fmt.Sprintf("Each pod opened %.0f connections a second, and "+whyChurnIsLimited+
		": the figures may be those of its search for free ports. Add pods.", rate, p.churnPerPod())}
}

package need

import (
	"cmp"
	"errors"
	"fmt"
	"os"
	"slices"

	"dnslab/internal/analysis/model"
	"dnslab/internal/record/acted"
	"dnslab/internal/unit"
	"dnslab/internal/x/check"
)

// Question is the case to work out. Its fields are the flags of "dnslab model".
type Question struct {
	Estimator model.Estimator
	// Outgoing is zero for the traffic's peak.
	Outgoing, Speed unit.Rate
	// Deployment is the share of domains that is signed. Nil leaves the signed share as it was fitted.
	Deployment                              *float64
	Algorithm, SpeedFrom, Scenario, Decimal string
	Slot                                    unit.Duration
}

// Answer gives one for each resolver in a run's folder or a CSV file. Its errors are the user's to mend.
func (q Question) Answer(path string) (answers []Answer, err error) {
	all, measured, err := q.read(path)
	if err != nil {
		return nil, err
	}
	speeds, err := q.speeds(measured)
	if err != nil {
		return nil, err
	}
	for _, traffic := range all {
		a, err := q.estimate(traffic, speeds)
		if err != nil {
			return nil, err
		}
		answers = append(answers, a)
	}
	return answers, nil
}

func (q Question) read(path string) ([]Traffic, []Speed, error) {
	if info, err := os.Stat(path); err == nil && info.IsDir() {
		if q.Slot != 0 || q.Decimal != "" {
			return nil, nil, fmt.Errorf("--slot and --decimal describe a CSV, and %s is a run: leave them out", path)
		}
		run, err := Open(path)
		if err != nil {
			return nil, nil, err
		}
		all, err := run.Traffic(q.Scenario)
		return all, run.Speeds(), err
	}
	switch {
	case q.Scenario != "":
		return nil, nil, fmt.Errorf("--scenario chooses within a run, and %s is no folder: leave it out", path)
	case !slices.Contains([]string{"", ".", ","}, q.Decimal):
		return nil, nil, errors.New("--decimal takes a point or a comma")
	}
	traffic, err := ReadCSV(path, q.Decimal, q.Slot)
	return []Traffic{traffic}, nil, err
}

// speeds never makes one up: each is the user's or a run's.
func (q Question) speeds(known []Speed) ([]Speed, error) {
	algorithm, err := acted.AlgorithmNamed(q.Algorithm)
	switch {
	case err != nil && q.Algorithm != "":
		return nil, err
	case q.Speed > 0:
		return []Speed{{cmp.Or(algorithm.Name, "yours"), float64(q.Speed), "given with --speed"}}, nil
	case q.SpeedFrom != "":
		run, err := Open(q.SpeedFrom)
		if err != nil {
			return nil, err
		}
		if known = run.Speeds(); known == nil {
			return nil, fmt.Errorf(`%s has no verification speeds: run "dnslab bench dnssec-ecc --only 'speed-*'"`,
				q.SpeedFrom)
		}
	}
	if q.Algorithm == "" {
		return known, nil
	}
	known = slices.DeleteFunc(known, func(s Speed) bool { return s.Algorithm != algorithm.Name })
	if len(known) == 0 {
		return nil, fmt.Errorf(`the speed of %s is unknown: give --speed with the verify/s of "openssl speed %s" `+
			"on your resolver, or --speed-from with a run that timed it", algorithm.Title, algorithm.OpenSSL)
	}
	return known, nil
}

// Answer is a fitted model and what it predicts.
type Answer struct {
	Traffic   string          `json:"traffic"`
	Slots     int             `json:"slots"`
	Estimator model.Estimator `json:"estimator"`
	Lines     model.Model     `json:"stages"`
	A         float64         `json:"a"`
	B         float64         `json:"b"`
	// HeldOutR2 is nil where it cannot be had.
	HeldOutR2     *float64 `json:"held_out_r2"`
	OutgoingQPS   float64  `json:"outgoing_qps"`
	Deployment    *float64 `json:"deployment"`
	SignedShare   float64  `json:"signed_share"`
	Verifications float64  `json:"verifications_per_second"`
	// ResolvingCores is for all that the resolver does besides verifying, at ResolvingUS for each outgoing query.
	ResolvingCores float64     `json:"resolving_cores"`
	ResolvingUS    float64     `json:"resolving_cpu_us"`
	Cores          []Cores     `json:"algorithms"`
	Notes          check.Notes `json:"notes"`
	// Warnings are reasons to doubt the prediction.
	Warnings check.Notes `json:"warnings"`
}

// Cores is the need with one algorithm.
type Cores struct {
	Speed
	// Cores is for resolving and verifying together.
	Cores          float64 `json:"cores"`
	VerifyingCores float64 `json:"verifying_cores"`
	// FullAtQPS is the outgoing rate at which they fill one core, or zero if there is none.
	FullAtQPS float64 `json:"one_core_outgoing_qps,omitempty"`
}

// goodFit is the R² that the dnssec-ecc study asks of the model.
const goodFit = 0.8

// usualResolvingUS stands in for traffic with no figure for CPU. It is what BIND, the dearer of the two
// resolvers, takes for each outgoing query in the dnssec-ecc study.
const usualResolvingUS = 400

// estimate fits the model to the traffic, and answers the question with it.
func (q Question) estimate(t Traffic, speeds []Speed) (Answer, error) {
	m, err := model.Fit(t.Slots, q.Estimator)
	if err != nil {
		return Answer{}, fmt.Errorf("%s: %w", t.Name, err)
	}
	n, rates := unit.Number, model.Column(t.Slots, model.Q)
	low, peak := slices.Min(rates), slices.Max(rates)
	a := Answer{
		Traffic: t.Name, Slots: len(t.Slots), Estimator: q.Estimator, Lines: m, A: m.Composed().Slope,
		B: m.Composed().Intercept, OutgoingQPS: cmp.Or(float64(q.Outgoing), peak), Deployment: q.Deployment,
		Cores: []Cores{}, Notes: slices.Clone(t.Notes), Warnings: []string{},
	}
	warn := a.Warnings.If
	switch d := q.Deployment; {
	case d != nil && t.Popularity != nil:
		m = m.WithSignedShare(t.Popularity.SignedShare(*d))
		a.Notes.Add("The most popular domains are taken to sign first, which is the worst case.")
	case d != nil:
		m = m.WithSignedShare(*d)
		warn(*d > 0 && *d < 1, "The domains' popularity is unknown, so the deployment is taken as the share of "+
			"responses that is signed. If popular domains sign first, the need is nearer that at 100%%.")
	}
	a.SignedShare, a.Verifications = m[model.R].Slope, m.Verifications(a.OutgoingQPS)
	whole := m.Composed()
	if whole.Slope < 0 || a.A <= 0 {
		return a, fmt.Errorf("%s: verifications do not rise with outgoing queries (a = %s), so the model predicts "+
			"nothing: measure over a wider range of rates, or try --estimator %s", t.Name, n(a.A), model.TheilSen)
	}
	// The measured CPU holds that traffic's own verifications too. Left in, they cover what a resolver
	// spends around each call into the library.
	a.ResolvingUS = cmp.Or(t.CPUUS, usualResolvingUS)
	a.ResolvingCores = a.OutgoingQPS * a.ResolvingUS / 1e6
	a.Notes.If(t.CPUUS == 0,
		"Resolving is taken to cost %d µs for each outgoing query, as it does BIND in the lab.", usualResolvingUS)
	for _, s := range speeds {
		c := Cores{Speed: s, VerifyingCores: a.Verifications / s.PerSecond}
		c.Cores = a.ResolvingCores + c.VerifyingCores
		c.FullAtQPS = max(0, (1-whole.Intercept/s.PerSecond)/(whole.Slope/s.PerSecond+a.ResolvingUS/1e6))
		a.Cores = append(a.Cores, c)
	}
	r2, known := model.HeldOutR2(t.Slots, q.Estimator)
	if known {
		a.HeldOutR2 = &r2
	}
	warn(!known, "The rate varies in too few slots to test the fit.")
	warn(known && r2 < goodFit,
		"The fit is poor: R² is below %g. Measure a busier resolver, or over a wider range of rates.", goodFit)
	warn(a.OutgoingQPS > 2*peak || a.OutgoingQPS < low/2,
		"That rate is far outside the %s to %s outgoing queries/s that were measured.", n(low), n(peak))
	return a, nil
}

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

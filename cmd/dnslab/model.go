package main

import (
	"cmp"
	"errors"
	"fmt"
	"os"
	"slices"

	"github.com/spf13/cobra"

	"dnslab/internal/actor/verify"
	"dnslab/internal/analysis/model"
	"dnslab/internal/sizing/need"
	"dnslab/internal/unit"
)

type modelFlags struct {
	outgoing, speed                         unit.Rate
	deployment                              unit.Share
	slot                                    unit.Duration
	estimator                               model.Estimator
	algorithm, speedFrom, scenario, decimal string
	asJSON                                  bool
}

func modelCommand() *cobra.Command {
	f := modelFlags{estimator: model.LeastSquares}
	cmd := &cobra.Command{
		Use:   "model RUN|CSV",
		Short: "Model how many cores DNSSEC validation needs",
		Long: `Fit the model Sv = aQ + b to a run of dnssec-ecc, or to a CSV of your own resolver, and say how many
cores resolving and verifying need. The result is modelled, not measured. No lab is needed.

The CSV has a row for each time slot, with these columns, each per second:

  Q   queries sent upstream     R  responses     Rs  responses with a signature
  S   signatures received       Sv signatures verified

A run has its own verification speeds. With a CSV, give --speed or --speed-from.`,
		Example: `  dnslab model results/latest --outgoing 20k --deployment 100%
  dnslab model mine.csv --deployment 100% --algorithm p384 --speed-from results/latest`,
		Args: cobra.ExactArgs(1),
		RunE: func(cmd *cobra.Command, args []string) error {
			answers, err := f.answer(args[0], cmd.Flags().Changed)
			if err != nil {
				return badInput(err)
			}
			return printModels(cmd.OutOrStdout(), answers, f.asJSON)
		},
	}
	flags := cmd.Flags()
	flags.Var(&f.outgoing, "outgoing", "outgoing queries per second (default: the highest measured)")
	flags.Var(&f.deployment, "deployment", "the share of domains that is signed, as in 50% (default: as measured)")
	flags.StringVar(&f.algorithm, "algorithm", "", "rsa1024, rsa2048, p256, p384, ed25519 or ed448 (default: all with a known speed)")
	flags.Var(&f.speed, "speed", "verifications per second on one of your cores, as \"openssl speed\" gives them")
	flags.StringVar(&f.speedFrom, "speed-from", "", "take the speeds from this `run` of dnssec-ecc")
	flags.Var(&f.estimator, "estimator", "least-squares, or theil-sen for data with outliers")
	flags.StringVar(&f.scenario, "scenario", "", "the run's scenario to fit (default: one for each resolver)")
	flags.Var(&f.slot, "slot", "the CSV has counts for slots of this length, not rates")
	flags.StringVar(&f.decimal, "decimal", "", "the CSV's decimal `mark`, . or , (default: as its numbers show)")
	flags.BoolVar(&f.asJSON, "json", false, "print JSON")
	for _, name := range []string{"outgoing", "deployment", "speed", "slot"} {
		flags.Lookup(name).DefValue = ""
	}
	cmd.MarkFlagsMutuallyExclusive("speed", "speed-from")
	return cmd
}

func (f modelFlags) answer(path string, given func(flag string) bool) (answers []need.Answer, err error) {
	for name, value := range map[string]float64{"outgoing": float64(f.outgoing), "speed": float64(f.speed), "slot": float64(f.slot)} {
		if given(name) && value == 0 {
			return nil, fmt.Errorf("--%s must be above zero", name)
		}
	}
	q := need.Question{Estimator: f.estimator, Outgoing: float64(f.outgoing)}
	if given("deployment") {
		q.Deployment = new(float64(f.deployment))
	}
	all, own, err := f.read(path)
	if err != nil {
		return nil, err
	}
	if q.Speeds, err = f.speeds(own); err != nil {
		return nil, err
	}
	for _, traffic := range all {
		a, err := need.Estimate(traffic, q)
		if err != nil {
			return nil, err
		}
		answers = append(answers, a)
	}
	return answers, nil
}

func (f modelFlags) read(path string) ([]need.Traffic, []need.Speed, error) {
	if info, err := os.Stat(path); err == nil && info.IsDir() {
		if f.slot != 0 || f.decimal != "" {
			return nil, nil, fmt.Errorf("--slot and --decimal describe a CSV, and %s is a run: leave them out", path)
		}
		run, err := need.Open(path)
		if err != nil {
			return nil, nil, err
		}
		all, err := run.Traffic(f.scenario)
		return all, run.Speeds(), err
	}
	switch {
	case f.scenario != "":
		return nil, nil, fmt.Errorf("--scenario chooses within a run, and %s is no folder: leave it out", path)
	case !slices.Contains([]string{"", ".", ","}, f.decimal):
		return nil, nil, errors.New("--decimal takes a point or a comma")
	}
	traffic, err := need.ReadCSV(path, f.decimal, f.slot)
	return []need.Traffic{traffic}, nil, err
}

// speeds never makes one up: each is the user's or a run's.
func (f modelFlags) speeds(known []need.Speed) ([]need.Speed, error) {
	algorithm, err := verify.Named(f.algorithm)
	switch {
	case err != nil && f.algorithm != "":
		return nil, err
	case f.speed > 0:
		return []need.Speed{{Algorithm: cmp.Or(algorithm.Name, "yours"), PerSecond: float64(f.speed), From: "given with --speed"}}, nil
	case f.speedFrom != "":
		run, err := need.Open(f.speedFrom)
		if err != nil {
			return nil, err
		}
		if known = run.Speeds(); known == nil {
			return nil, fmt.Errorf("%s has no verification speeds: run \"dnslab bench dnssec-ecc --only 'speed-*'\"", f.speedFrom)
		}
	}
	if f.algorithm == "" {
		return known, nil
	}
	if known = slices.DeleteFunc(known, func(s need.Speed) bool { return s.Algorithm != algorithm.Name }); len(known) == 0 {
		return nil, fmt.Errorf("the speed of %s is unknown: give --speed with the verify/s of \"openssl speed %s\" on your resolver, or --speed-from with a run that timed it",
			algorithm.Title, algorithm.OpenSSL)
	}
	return known, nil
}

package finding

// Claims.
const (
	NotMeasured Kind = "not measured"
	Synthetic   Kind = "The verdict follows from how the synthetic workload was built, " +
		"and may not hold for real traffic."
	OfPart          Kind = "{-}: {}"
	EveryPart       Kind = "Every part is reproduced."
	SomeParts       Kind = "Reproduced in {%d} of {part}. { }"
	Distorted       Kind = "{} has no {}, since {}"
	NotDerived      Kind = "The analysis {} gives no {} for these trials."
	NoValidTrial    Kind = "{} has no valid trial: mend that and run it again. {}"
	NotYielded      Kind = "The trials of {} do not yield {}: choose a metric or an engine that does."
	UnknownRelation Kind = "This dnslab cannot judge the relation {%q} over {scenario}."
	NoLoss          Kind = "no loss"
	Losses          Kind = "loss {, }"
	OrRatio         Kind = "{}, or {}"
	Against         Kind = "{}: {} against {}"
	AmongLost       Kind = "In {round} the percentile falls among lost queries, " +
		"and the other rounds alone would flatter it: lower the load, or use a lower percentile."
	ZeroRounds Kind = "The metric was zero in some rounds, or below it, so there is no ratio: " +
		"give a margin in the metric's unit, or state the claim with above or below."
	MarginIs    Kind = "{} The margin is {}."
	OnlyBounded Kind = "In some rounds the figure of {} is only a lower bound, " +
		"so the true one may be far higher: lengthen the phase."
	Step          Kind = "{} to {}: {}"
	AtStep        Kind = "From {} to {}: {}"
	EveryStep     Kind = "At every step the interval supports the claimed direction."
	StepsAlike    Kind = "At every step: {}"
	IncludesLimit Kind = "The interval includes the limit of {}."
	BeyondLimit   Kind = "The whole interval is {} the limit of {}."
	Margin        Kind = "the margin of {}"
	Inside        Kind = "The whole interval lies inside {}."
	Outside       Kind = "The whole interval lies outside {}."
	Straddles     Kind = "The interval lies partly inside {} and partly outside."
	NoRise        Kind = "The interval rules out a rise beyond {}."
	Rise          Kind = "The whole interval shows a rise beyond {}."
	MayRise       Kind = "The interval allows a rise beyond {}, but does not show one."
	Opposite      Kind = "The whole interval shows the opposite direction."
	SizeFits      Kind = "All of it fits the published size, which allows {}."
	SizeDiffers   Kind = "The direction matches, but we measured {} and the paper {}.{}"
	WouldMatch    Kind = " A match would be {}."
	SizeMayFit    Kind = "It does not settle the size, which is to be {}, so more rounds may make the verdict partly."
	Factor        Kind = "{%.2f}×"
	FromTo        Kind = "{} to {}"
	OrBeyond      Kind = "{} or beyond"
	HalfPublished Kind = "half the published one ({})"
	TooSmall      Kind = "The effect is real, but the whole interval lies inside {}, so it is too small to count."
	RuledOut      Kind = "The interval does not show an effect, and rules out one as large as {}."
	Supported     Kind = "The interval supports the claimed direction."
	Undecided     Kind = "This run cannot tell no change from one as large as {}."
	TooFewRounds  Kind = "A verdict needs at least {%d} valid rounds, and this has {%d}: run more repeats, " +
		"as the quick profile does."
	ByChance       Kind = "{} But one of {%d} tests may do so by chance, and the {%} interval that allows for this does not."
	MoreRepeats    Kind = "{} About {%d} repeats in place of {%d} may settle it, or longer trials on a quieter host."
	TooNoisy       Kind = "{} At this spread even {%d} repeats may not settle it: use longer trials on a quieter host."
	NotYetMeasured Kind = "{%q} has not been measured."
	TrialInvalid   Kind = "The trial {%q} was invalid. {}"
	NoSuchFigure   Kind = "The trial {%q} has no such figure. {}"
	YieldsNo       Kind = "The trial {%q} yields no {}."
)

// A claim's conditions.
const (
	Unmet            Kind = "The experiment needs that {-}, but {.}"
	MostlyMet        Kind = "The experiment needs that {-}, which held in most trials: {.}"
	InSome           Kind = "{} ({%d} of {trial})"
	Unshown          Kind = "The experiment needs that {-}, and {} has no valid trial to show it."
	OtherwiseLimited Kind = "the limit of {} was {}"
	LacksFigure      Kind = "{} has no {}"
	Breach           Kind = "{%q} of {} was {}{}"
	NoMeter          Kind = "No meter read the energy. The figure is a model, which only restates CPU time."
)

// Blocks and the control.
const (
	Control Kind = "Control: {} was measured against a copy of itself, {}. {}: {}. " +
		"So the smallest change that this run could see there is about {%}."
	NoControl   Kind = "Control: {} and its copy have {pair} of valid trials with a figure, which give no interval."
	TwinsDiffer Kind = "The control's two copies of one scenario differ by {}, which is more than the margin of {}, " +
		"and could change this verdict: use a quieter host."
	AsCopy        Kind = "In its copy for the control: {}"
	AsShared      Kind = "On a shared core: {}"
	SharingSpoilt Kind = "{} or {} had invalid trials on a shared core, so their ratio is from their trials alone."
	UnlikeLimits  Kind = "{} and {} did not run out of the same CPU, or take equal shares of it, so sharing a core would bias their ratio: " +
		"it is from their trials alone."
	SharedUpstream Kind = "A server behind {} or {} did part of the work, so sharing cores would bias their ratio: " +
		"it is from their trials alone."
	SharingDisagrees Kind = "{} and {} had a ratio of {} on a shared core, which their trials alone rule out: " +
		"it is from those."
)

// Thresholds.
const (
	NoValue        Kind = "{} has no value: {.}"
	FallsAmongLost Kind = "it falls among lost queries"
	NotGiven       Kind = "the analysis does not give it"
	NoneValid      Kind = "no trial was valid"
	NoneYields     Kind = "its trials do not yield it"
	BelowMin       Kind = ", below the minimum of {}"
	AboveMax       Kind = ", above the maximum of {}"
	MayPassMax     Kind = ", which does not show that it is within the maximum of {}"
	Unsound        Kind = ", but {}"
	Both           Kind = "{}{}"
	NotBelow       Kind = ", not below {}"
	NotAbove       Kind = ", not above {}"
	Checked        Kind = "{}{} is {}{}."
	Labelled       Kind = " ({})"
	InputAbsent    Kind = "its input {} has no trial"
	FewSent        Kind = "only {%} of the intended queries were sent"
	MostErrors     Kind = "most answers were errors: if that is meant, list their codes in expect.rcodes"
	NoNames        Kind = "no query matched a name: if NXDOMAIN is meant, list it in expect.rcodes"
)

// One run against another.
const (
	SettingsDiffer Kind = "The settings differ: {; }."
	Baseline       Kind = "Baseline"
	ThisRun        Kind = "This run"
	InRun          Kind = "{}: {}"
	LimitChanged   Kind = "The limit changed from {} to {}."
	EngineDistorts Kind = "the engine distorts it"
	InOneRun       Kind = "only one run has it"
	ModelledInOne  Kind = "modelled in one run, and measured in the other"
	ZeroInBoth     Kind = "zero in both runs"
	ZeroIn         Kind = "zero in {}"
	SomeTrials     Kind = "some trials"
	LostIn         Kind = "among lost queries in {}"
	AllOfRun       Kind = "every trial of this run"
	AllOfBaseline  Kind = "every trial of the baseline"
	NeedsRepeats   Kind = "needs {%d} valid repeats in each run"
	HostsDiffer    Kind = "The hosts differ, so a ratio compares the machines too: {; }."
	ApartInOne     Kind = "The load was apart from the servers in only one of the runs, " +
		"so a ratio compares the paths too."
	LoadHostsDiffer Kind = "The load's hosts differ, so a ratio compares the machines too: {; }."
	RunnersDiffer   Kind = "The runners differ, so a ratio compares their networks too: it was {}, is {}."
	OwnDiffers      Kind = "Your own server differs: {; }."
	VersionsDiffer  Kind = "The versions differ: {; }."
	ImagesDiffer    Kind = "The images differ: {; }."
	EditsDiffer     Kind = "The edits to the built-in files differ: {; }."
	ProfilesDiffer  Kind = "The profiles differ: {} was {}, is {}."
	ScalesDiffer    Kind = "The rates were scaled differently, so the loads differ: {} was {}%, is {}%."
	InputsDiffer    Kind = "The input files of {} differ: {; }."
	BaselineStopped Kind = "The baseline did not finish."
	RunStopped      Kind = "This run did not finish."
	Changed         Kind = "{} was {}, is {}"
	ChecksFailed    Kind = "{%d} checks did not pass:\n  {\n  }"
	Missing         Kind = "{} is missing from this run"
	HasInvalid      Kind = "{} has invalid trials"
	NothingShared   Kind = "nothing could be compared: both runs need a scenario and a metric in common"
	WorseBy         Kind = "{} is {}"
	NotCompared     Kind = "{} was not compared: {}"
	Regressed       Kind = "{} is {} of the baseline's"
	TooWide         Kind = "{} is {} of the baseline's, which is too wide to tell"
	FateLost        Kind = "loss"
	FateUnsent      Kind = "the share of queries that were not sent"
	FateCode        Kind = "the share of {}"
	Went            Kind = "{} went from {%} to {%}"
	TooVaried       Kind = "{}, and the trials differ too much to tell"
)

package finding

// Warnings about a scenario.
const (
	Unsteady        Kind = "The host was noisy, or the server unsteady: {}"
	Noisy           Kind = "The host was noisy: {}"
	Provisional     Kind = "Provisional: one shortened trial, which trials of full length replace."
	RunAgain        Kind = "Invalid, left out of the figures, and run again. {}"
	LeftOut         Kind = "Invalid, and left out of the figures. {}"
	FewRepeats      Kind = "No 95% interval: it needs {%d} valid repeats, and this has {%d}."
	Percentile      Kind = "p{%.0f}"
	LatencyLeftOut  Kind = "Latencies are left out, since {}"
	NoQueries       Kind = "There are no percentiles: no query was sent in the measured time."
	NoHistogram     Kind = "There are no percentiles: the engine kept no latency histogram."
	LostPercentiles Kind = "Latency has no { or }: that falls among the {%} of queries that were lost."
	Spread          Kind = "trials ranged from {} to {} answers/s."
	UseNative       Kind = "{}: use the native engine."
	NoFigures       Kind = "There is no figure for throughput, loss, latency or the cost of an answer, since {}"
	NoFigureFor     Kind = "There is no figure for {, }, since {}"
)

// Caveats, each of which follows the name of a scenario.
const (
	Titled         Kind = "{%q}"
	Caveat         Kind = "{} {}."
	InTrials       Kind = " in {%d} of {trial}"
	WasUnsaturated Kind = "did not saturate the server under churn, so its throughput is not the server's capacity"
	WasBound       Kind = "was limited by the generator's CPU{}, so its figures are not the server's alone"
	MayBeBound     Kind = "may have been limited by the generator's CPU"
	WasCached      Kind = "was answered from a cache: {%} of its queries reached the upstream"
	MissedCache    Kind = "missed a cache that was meant to be warm, in some trials or all"
	WasCrowded     Kind = "was limited by other work on the server's cores"
	WasNoisy       Kind = "ran on a noisy host{}"
	WasRefused     Kind = "had connections that the server did not accept, and lost {%} of its queries"
	WasBehind      Kind = "was limited by the CPU of a server behind the one under test"
	ShorterQueue   Kind = "lost queries, which held places in its window until they timed out, " +
		"so the rest met a shorter queue"
	HadBacklog   Kind = "had a growing backlog, so its latency depends on how long it ran"
	WasLimited   Kind = "ran while a server's own limit turned queries away, its own or another load's"
	MissedRate   Kind = "missed its offered rate"
	OutOfRange   Kind = "has a capacity outside the range that was searched"
	LacksSoftIRQ Kind = "has a cost that leaves out the delivery of packets"
	LostUpstream Kind = "lost queries in the buffers of the miniature Internet"
	MeanOmits    Kind = "lost queries, which a mean leaves out"
	HadInvalid   Kind = "had {invalid trial}, and a round with one is not compared"
	Survived     Kind = "failed under its load and was run again, " +
		"so its figures are only of the trials that it survived"
	LacksRounds Kind = "has no {} in {round}, which the comparison leaves out"
	Unfinished  Kind = "has run only {%d} of its {%d} repeats"
)

// Studies and their analyses.
const (
	Capacity Kind = "This host answered at most {} queries/s from a warm cache"
	Slowed   Kind = "{}, so every replay was slowed to {%} of its rate: " +
		"the fastest offers {} queries/s in place of {}."
	Overloaded Kind = "{}, so it cannot offer and answer the {} that the study asks for. " +
		"At that rate the figures show an overloaded host: use a larger one, or a profile that scales the rates."
	Unscaled  Kind = "{}. The rates, up to {} queries/s, were not scaled."
	Fitted    Kind = "On this host {} answered {} queries/s, and the fitted loads of {, } offer no more than {} times that."
	InvalidIn Kind = "{}/{} is invalid in {%d} of {trial}. Round {%d}: {}"
	Broke     Kind = "{}/{} broke a threshold. {}"
	Unchecked Kind = "{}/{} has a threshold on {} that was not checked. {}"
	NoInput   Kind = "{} has no input. {}"
	Skipped   Kind = "{} was skipped: {.}"
	NotRun    Kind = "{} has not run yet: let the run finish, or continue it with --resume."
	NotChosen Kind = "{} was left out of this run: include it in --only, " +
		"or run the whole study under a profile that has it."
	UnknownAnalysis Kind = "This dnslab has no analysis of the kind {}: use the one that made the run."
	NoInputs        Kind = "The analysis {} has no valid trial or result of {, } to work from."
	MadeWithout     Kind = "The analysis {} was made without {, }, for want of a valid trial."
	NoResult        Kind = "The analysis {} has no result: {.}"
)

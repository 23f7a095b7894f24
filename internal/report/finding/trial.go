package finding

// Why a trial is invalid, and remarks on its figures.
const (
	LogEnds      Kind = "{}; its log ends: {}"
	ServerFailed Kind = "The server {} failed during the trial ({})"
	Incomplete   Kind = "The trial could not be completed: {}"
	InLoad       Kind = "In the load {}: {}"
	LikelyCause  Kind = "{}. The likely cause: {}"
	IdleDropped  Kind = "At the end {} held {} of the {} idle connections: " +
		"raise its limits on connections and idle time, or lengthen the trial"
	NothingSent      Kind = "No answers came, and no query could be sent: check that {} accepts {} connections"
	NoAnswers        Kind = "No answers came to {} queries: check that {} is running and may answer them"
	StoppedAnswering Kind = "No answers came after the warm-up: {} stopped answering"
	NoTime           Kind = "No time was measured, as when a replay ends within its warm-up, so there is no rate"
	MostlyErrors     Kind = "Most answers were errors: {, } among {}. Check that {} serves the names in the queries, " +
		"or list the codes in expect.rcodes"
	Counted         Kind = "{} {}"
	UnexpectedCodes Kind = "Unexpected response codes: {, } among {} answers, where the scenario expects { or }"
	EndedEarly      Kind = "The load had ended before the phase {}: use a longer capture, or move the phase."
	TakeTurns       Kind = "With more replicas or sockets than cores, they take turns and can show no gain: " +
		"a difference is their overhead, or noise."
	EnergyMetered Kind = "Energy is the processor packages' above idle, by RAPL. " +
		"It includes the generator's when that shares the machine."
	EnergyModelled Kind = "Energy is modelled, not measured: " +
		"the server's CPU time at {} W for a busy core (watts_per_core)."
	NotRecovered Kind = "A load that had not recovered by the end of its phase counts with the phase's length."
	UnknownActor Kind = "The actor {} is not known to this dnslab: use the one that made the run."
	NoRecord     Kind = "The actor {} left no record."
	ActorFailed  Kind = "The actor {} failed: {.}"
)

// What limited a result.
const (
	Backlog Kind = "growing backlog: {} queries/s were sent and {} answers/s arrived in time, " +
		"so latency is mostly the wait in it."
	OutOfCPU    Kind = "The server was out of CPU."
	ByBacklog   Kind = "Limited by a {}"
	AlsoBacklog Kind = "There was a {}"
	Also        Kind = "Also, {.}"
	UnderChurn  Kind = "Under this churn the server was not saturated: read answers per server CPU-second."
	HeldIdle    Kind = "Nothing limited it: the connections were held idle."
	NoLoad      Kind = "There was no load to limit: the actors did all the work."
	BySearch    Kind = "Limited by the search's own bounds on loss and latency: {}."
	ByRateLimit Kind = "Limited by rate limiting: {}."
	ByFreeze    Kind = "Limited by a frozen server: {}."
	ByFault     Kind = "Limited by what was scheduled: {}."
	ByQuota     Kind = "Limited by a quota: {}."
	Miscounted  Kind = "The limit is unknown: {}."
	HeldLate    Kind = "Nothing limited it: the offered {} queries/s were held. The throughput is lower, " +
		"since some answers took longer than the warm-up: lengthen that."
	Held        Kind = "Nothing limited it: the offered {} queries/s were held."
	ByRateCap   Kind = "Limited by max_rate, so this is not the server's capacity."
	BySharedCPU Kind = "Limited by cores that {} and the generator had to share, " +
		"so this is not the server's capacity."
	ByServerCPU   Kind = "Limited by the server's CPU."
	ByConnections Kind = "Limited by a connection limit: {}."
	ByErrors      Kind = "Limited by errors: the offered {} queries/s were answered, but {}."
	ByOtherWork   Kind = "Limited by other work on the server's cores, so this is not its capacity."
	ByGenerator   Kind = "Limited by the generator's CPU, so the server can do more than this."
	ByUpstream    Kind = "Limited by the CPU of {}, behind the server under test."
	ByBuffers     Kind = "Limited by socket buffers: {}."
	UnseenLimit   Kind = "The limit is unknown: {%} of the offered queries got no answer, " +
		"and the cause may be the server, a rate limiter or the network."
	Unsampled Kind = "The limit is unknown: CPU use was not sampled over the measured time."
	ByCycle   Kind = "Limited by the clients' own cycle, with CPU to spare on both sides: " +
		"each of {} closes after {} queries and opens again. Add connections."
	ByWindow   Kind = "Limited by the window of {} in flight, with CPU to spare on both sides: raise in_flight."
	Unanswered Kind = "The limit is unknown: {%} of the queries went unanswered with no full CPU or buffer, " +
		"and no counter of the server's says why."
	NothingFull Kind = "The limit is unknown: no CPU, window or buffer was full, " +
		"though a single thread may have been."
	NoValidLimit Kind = "The limit is unknown: no trial was valid."
	OtherLimit   Kind = "{} in {%d}"
	MixedLimits  Kind = "That was so in {%d} of {%d} trials; the limit was { and }."
)

// The evidence for a limit.
const (
	BusiestPod     Kind = "the busiest pod of {}"
	OfCores        Kind = "{%.0f}% of {core}"
	OfCap          Kind = "{%.0f}% of its cap of {} cores"
	Throttled      Kind = ", throttled {%.0f}% of the time"
	Used           Kind = "{} used {} ({%.0f}% idle{})"
	UnseenCPU      Kind = "the server's was not seen"
	CPU            Kind = "CPU: {, }."
	NoCPU          Kind = "CPU use was not sampled."
	Datagrams      Kind = "{} datagrams at {}"
	Dropped        Kind = "full receive buffers dropped { and }, {%} of the queries sent"
	StreamLimit    Kind = "{} takes {} requests at once on a connection, and further queries had to wait"
	Established    Kind = " ({} established, {} dropped at the listen queue)"
	Accepts        Kind = "{} accepts {} connections and {} were asked for{}"
	ListenDrops    Kind = "the listen queue of {} dropped {} connection attempts while measuring"
	NoneHeld       Kind = "no rate held"
	RateHeld       Kind = "{} queries/s held"
	RateFailed     Kind = "{}, and {} queries/s failed ({-})"
	OverWholeTrial Kind = "over the whole trial and {}"
	RateLimited    Kind = "by its own count, the rate limiting of {} dropped or truncated {} of {} queries"
	OneAddress     Kind = "{}. The clients of a load pod share one address, " +
		"so a limit for each client applies to them all together"
	OverQuota Kind = "by its own count, {} turned away {} of {} queries since too many were in progress (see " +
		"max_concurrent in CoreDNS, or recursive-clients in BIND)"
	Errors     Kind = "{%} of the answers were errors ({, })"
	Paused     Kind = "a scheduled fault stopped {} for {} s"
	Inflicted  Kind = "{} from {} s to {} s"
	StoodStill Kind = "for at least {} s {} answered nothing and used no CPU"
)

// Warnings about a trial.
const (
	RateCapped Kind = "The rate cap held back {%} of the queries, which would have passed max_rate within a second."
	Queueing   Kind = "Latency is mostly time spent queueing in a full window of {}: " +
		"to measure the server's own, set a rate below saturation."
	StartSkew Kind = "The {%d} pods started {} ms apart, so their loads did not overlap for the whole trial: " +
		"lengthen it, or its warm-up."
	AtMaxRate Kind = "The highest rate that search.to and max_rate allow held, " +
		"so the capacity is at least {} queries/s."
	AtCeiling    Kind = "The search's highest rate held, so the capacity is at least {} queries/s: raise search.to."
	NoCapacity   Kind = "No rate held the search's limits, so the capacity counts as zero: lower search.from."
	BoundByChurn Kind = "The generator ran out of CPU under churn and could not saturate {}, " +
		"so the throughput is not its capacity: read answers per server CPU-second."
	Bound Kind = "The generator ran out of CPU, so the figures understate {}: give it more cores, " +
		"or read answers per server CPU-second."
	Unsaturated Kind = "Under churn the generator could not saturate {}, so the throughput is not its capacity: " +
		"read answers per server CPU-second."
	SearchBound Kind = "The capacity may be the generator's: at that rate it had no CPU to spare{}. " +
		"Give the generator more cores."
	ServerHadCPU Kind = ", and {} had"
	RateMissed   Kind = "The offered rate was missed: {} of {} queries/s were sent ({%}), " +
		"and latency leaves out the wait of the rest."
	FewerOpen Kind = "Fewer connections were open than asked for: {} of {}."
	Loss      Kind = "Loss was {%} of the queries sent, where the scenario expects at most {%}."
	Servfail  Kind = "SERVFAIL was {%} of the answers, and counts in the throughput. The scenario allows {%}."
	Cached    Kind = "A cache answered: {} received {} queries for {} answers ({%}), " +
		"so the figures say little about it or the leg to it."
	CacheMissed Kind = "The cache was not warm: {} received {} queries for {} answers ({%}), " +
		"so the figures include the cost of misses."
	CountsDisagree Kind = "The counts disagree: {} counted {} queries, and the generator sent {} and had {} answered."
	IdleUncounted  Kind = "Only the generator says that the connections stayed open: {} gave no count of them."
	Unseen         Kind = "The server's side was not seen: there is no figure for its CPU, " +
		"its memory or the queries that it received."
	Uncounted    Kind = "There is no count of the queries that the server received: {.}"
	ExporterLags Kind = "The counts disagree: the exporter counted {} queries for {} answers. It lags, " +
		"or something else gave some of the answers."
	OtherClients Kind = "The server had other clients: it counted {} queries where {} were sent, " +
		"and about {} a second before the load."
	Stolen    Kind = "its hypervisor took {%} of the cores' time."
	Crowded   Kind = "other work took {%} of the server's cores."
	Conntrack Kind = "The conntrack table was {%} full, and a full one drops packets: " +
		"raise net.netfilter.nf_conntrack_max."
	SoftIRQLeftOut Kind = "This kernel charges the delivery of packets to no process, and {} shared its cores, so its CPU time leaves that out. " +
		"It took {%} of those cores. To count it, run the scenario alone, with instance: 1."
	InternetDrops Kind = "Full receive buffers dropped {} datagrams at the miniature Internet, which adds timeouts and upstream queries: " +
		"raise net.core.rmem_max."
	FromWorst    Kind = "; figures from the worst"
	FromFirst    Kind = "; figures from the first"
	InSomeTrials Kind = "{-} (in {%d} of {%d} trials{})."
)

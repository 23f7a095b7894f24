package analysis

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"dnslab/internal/load"
	"dnslab/internal/result"
)

// LimitKind names what kept a result from being higher. The values are stable.
type LimitKind string

// The limits.
const (
	LimitNone          LimitKind = "none"
	LimitServerCPU     LimitKind = "server-cpu"
	LimitGeneratorCPU  LimitKind = "generator-cpu"
	LimitUpstreamCPU   LimitKind = "upstream-cpu"
	LimitSharedCPU     LimitKind = "shared-cpu"
	LimitBusyHost      LimitKind = "busy-host"
	LimitWindow        LimitKind = "window"
	LimitSocketBuffers LimitKind = "socket-buffers"
	LimitConnections   LimitKind = "connection-limit"
	// LimitRateCap is the max_rate of a server outside the lab.
	LimitRateCap LimitKind = "rate-cap"
	// LimitSearch is the loss or latency limit that a capacity search was given.
	LimitSearch  LimitKind = "search"
	LimitUnknown LimitKind = "unknown"
)

// Limit says what limited a result, in a sentence with the evidence.
type Limit struct {
	Kind LimitKind `json:"kind"`
	Text string    `json:"text"`
}

const heldIdle = "Nothing limited it: the connections were held idle."

// HeldIdle reports whether the load only kept connections open, and so had no rate to hold.
func (l Limit) HeldIdle() bool { return strings.HasPrefix(l.Text, heldIdle) }

const (
	// heldShare of the intended queries must be sent for a rate to be offered, and answered for it to be held.
	heldShare = 0.99
	// A party with less headroom than saturatedRoom is out of CPU. Under exhaustedRoom the server
	// is the limit whatever the others have left, since a faster generator could add no more than that.
	saturatedRoom = 0.10
	exhaustedRoom = 0.05
	// throttledShare of the time spent throttled means that a cap binds.
	throttledShare = 0.05
	// droppedShare of the queries must be dropped for socket buffers to matter.
	droppedShare = 0.001
)

const theGenerator = "the generator"

// limit tries causes before their symptoms: a saturated server also fills windows and buffers.
func (e *examination) limit() Limit {
	say := func(kind LimitKind, format string, args ...any) Limit {
		text := fmt.Sprintf(format, args...)
		if e.unsaturatedByChurn(kind) {
			text += " Under this churn the server was not saturated: read answers per server CPU-second."
		}
		return Limit{kind, text + " " + e.cpuEvidence()}
	}
	if e.noLoad() {
		return say(LimitNone, "There was no load to limit: the actors did all the work.")
	}
	busiest, drops, refused := e.outOfCPU(), e.dropEvidence(), e.connectionEvidence()
	symptoms := ""
	for _, symptom := range []string{drops, refused} {
		if symptom != "" {
			symptoms += " Also, " + symptom + "."
		}
	}
	switch {
	case e.Search != nil && !e.Search.AtCeiling:
		return say(LimitSearch, "Limited by the search's own bounds on loss and latency: %s.%s", e.searchEvidence(), symptoms)
	case e.shape.HoldIdle && refused == "":
		return say(LimitNone, heldIdle)
	// Before CPU, since an engine may spin between paced sends.
	case e.paced() && share(e.measured.Answered, e.measured.Intended) >= heldShare:
		return say(LimitNone, "Nothing limited it: the offered %s queries/s were held.", Number(e.offeredQPS()))
	case e.heldBack():
		return say(LimitRateCap, "Limited by max_rate, so this is not the server's capacity.%s", symptoms)
	case busiest == e.target && e.sharesCoresWithGenerator():
		return say(LimitSharedCPU, "Limited by cores that %s and the generator had to share, so this is not the server's capacity.%s", e.target, symptoms)
	// Other work fills the cores of a server that idles behind its connection limit, but is not what holds it back.
	case busiest == e.target && e.servers[e.target].CPU.crowdedOut() && refused != "" && e.servers[e.target].CPU.Percent < 100*saturatedRoom:
		return say(LimitConnections, "Limited by a connection limit: %s.", refused)
	case busiest == e.target && e.servers[e.target].CPU.crowdedOut():
		return say(LimitBusyHost, "Limited by other work on the server's cores, so this is not its capacity.%s", symptoms)
	case busiest == e.target:
		return say(LimitServerCPU, "Limited by the server's CPU.%s", symptoms)
	// Before the generator's CPU, since an engine may spin on connections that are not ready.
	case refused != "":
		return say(LimitConnections, "Limited by a connection limit: %s.", refused)
	case busiest == theGenerator:
		return say(LimitGeneratorCPU, "Limited by the generator's CPU, so the server can do more than this.%s", symptoms)
	case busiest != "":
		return say(LimitUpstreamCPU, "Limited by the CPU of %s, behind the server under test.%s", busiest, symptoms)
	case drops != "":
		return say(LimitSocketBuffers, "Limited by socket buffers: %s.", drops)
	case e.planned.Own():
		return say(LimitUnknown, "%s", e.unseenLimit())
	case e.servers[e.target].CPU == nil || e.generator.CPU == nil:
		return Limit{LimitUnknown, "The limit is unknown: CPU use was not sampled over the measured time."}
	case !e.paced() && e.shape.QueriesPerConnection > 0:
		return say(LimitWindow, "Limited by the clients' own cycle, with CPU to spare on both sides: each of %s closes after %s queries and opens again. Add connections.",
			count(e.shape.Connections), count(e.shape.QueriesPerConnection))
	case e.windowHeldBack():
		return say(LimitWindow, "Limited by the window of %s in flight, with CPU to spare on both sides: raise in_flight.", count(e.Outcome.Window))
	case e.paced() && !e.missedRate():
		return say(LimitUnknown, "The limit is unknown: %s of the queries went unanswered with no full CPU or buffer, as under a rate limiter.",
			percent(1-share(e.measured.Answered, e.measured.Intended)))
	default:
		return say(LimitUnknown, "The limit is unknown: no CPU, window or buffer was full, though a single thread may have been.")
	}
}

// unsaturatedByChurn reports whether new connections held the generator back before they filled the server.
func (e *examination) unsaturatedByChurn(limit LimitKind) bool {
	if e.shape.Lifetime == 0 && e.shape.QueriesPerConnection == 0 || e.servers[e.target].CPU == nil {
		return false
	}
	return limit == LimitGeneratorCPU || limit == LimitSharedCPU || (limit == LimitWindow || limit == LimitUnknown) && (!e.paced() || e.missedRate())
}

func (e *examination) paced() bool {
	return (e.shape.Rate > 0 || e.shape.Replay != nil) && e.measured.Intended > 0
}

func (e *examination) offeredQPS() float64 { return float64(e.measured.Intended) / e.measured.Seconds }

func (e *examination) missedRate() bool {
	return e.paced() && share(e.measured.Sent, e.measured.Intended) < heldShare
}

// outOfCPU names the party that ran out of CPU, if any did.
func (e *examination) outOfCPU() string {
	if c := e.servers[e.target].CPU; c != nil && c.headroom() <= exhaustedRoom {
		return e.target
	}
	type party struct {
		name string
		cpu  *CPU
		on   result.Party
	}
	var parties []party
	for _, name := range e.serverNames() {
		parties = append(parties, party{name, e.servers[name].CPU, e.Servers[name]})
	}
	// A generator that sent all it should and read every answer kept up, however busy it looks.
	if !e.paced() || e.missedRate() || e.generator.UDPDrops > 0 {
		parties = append(parties, party{theGenerator, e.generator.CPU, e.Generator})
	}
	parties = slices.DeleteFunc(parties, func(p party) bool { return p.cpu == nil || p.cpu.headroom() > saturatedRoom })
	if len(parties) == 0 {
		return ""
	}
	return slices.MinFunc(parties, func(a, b party) int {
		// Parties on the same cores run out together: name the one that took the most.
		if overlap(a.on, b.on) && !a.cpu.throttled() && !b.cpu.throttled() {
			return cmp.Compare(b.cpu.UsedCores, a.cpu.UsedCores)
		}
		return cmp.Compare(a.cpu.headroom(), b.cpu.headroom())
	}).name
}

func overlap(a, b result.Party) bool {
	return a.Machine == b.Machine && slices.ContainsFunc(a.CPUs, func(core int) bool { return slices.Contains(b.CPUs, core) })
}

func (e *examination) sharesCoresWithGenerator() bool {
	return overlap(e.Servers[e.target], e.Generator) && e.servers[e.target].CPU.IdlePercent <= 100*saturatedRoom
}

// inFlight is the mean number of outstanding queries, by Little's law. A lost query keeps its
// place in the window for the whole timeout.
func (e *examination) inFlight() float64 {
	m := e.measured
	return (float64(m.Answered)*meanLatencyMS(m)/1000 + float64(m.Lost)*e.shape.Timeout.Std().Seconds()) / m.Seconds
}

// windowFull is lenient, since a place stays empty while the sender wakes, which counts in a small window.
func (e *examination) windowFull() bool {
	return e.Outcome.Window > 0 && (meanLatencyMS(e.measured) == 0 || e.inFlight()+2 >= float64(e.Outcome.Window)/2)
}

func (e *examination) windowHeldBack() bool {
	if !e.paced() {
		return e.windowFull()
	}
	// One stall is enough to fill a window that is nearly empty on average.
	var slowestSeconds float64
	if h := e.measured.Latency; e.measured.Lost > 0 {
		slowestSeconds = e.shape.Timeout.Std().Seconds()
	} else if len(h) > 0 {
		slowestSeconds = float64(h[len(h)-1].HighUS) / 1e6
	}
	return e.missedRate() && e.Outcome.Window > 0 && (e.windowFull() || e.offeredQPS()*slowestSeconds >= float64(e.Outcome.Window))
}

func (e *examination) cpuEvidence() string {
	var parts []string
	add := func(name string, c *CPU) {
		if c == nil {
			return
		}
		cores := plural(int(c.Cores), "core")
		text := fmt.Sprintf("%s used %.0f%% of %s (%.0f%% idle", name, c.Percent, cores, c.IdlePercent)
		if c.LimitCores > 0 && c.LimitCores < c.Cores {
			text = fmt.Sprintf("%s used %.0f%% of its cap of %s cores (%.0f%% idle", name, 100*c.UsedCores/c.LimitCores, Number(c.LimitCores), c.IdlePercent)
		}
		if c.ThrottledPercent >= 1 {
			text += fmt.Sprintf(", throttled %.0f%% of the time", c.ThrottledPercent)
		}
		parts = append(parts, text+")")
	}
	add(e.target, e.servers[e.target].CPU)
	add(theGenerator, e.generator.CPU)
	for _, name := range e.serverNames() {
		if name != e.target {
			add(name, e.servers[name].CPU)
		}
	}
	if e.planned.Own() {
		parts = append(parts, "the server's was not seen")
	}
	if len(parts) == 0 {
		return "CPU use was not sampled."
	}
	return "CPU: " + strings.Join(parts, ", ") + "."
}

func (e *examination) dropEvidence() string {
	var places []string
	var dropped int64
	add := func(name string, r Resources) {
		if r.UDPDrops > 0 {
			places = append(places, count(r.UDPDrops)+" datagrams at "+name)
			dropped += r.UDPDrops
		}
	}
	for _, name := range e.serverNames() {
		add(name, e.servers[name])
	}
	add(theGenerator, e.generator)
	// Each lost query blocks a place in the window until it times out, so even a few can stall a load.
	blocked := float64(min(dropped, e.measured.Lost)) * e.shape.Timeout.Std().Seconds() / e.measured.Seconds
	if share(dropped, e.total.Sent) < droppedShare && share(blocked, float64(e.Outcome.Window)) < 0.5 {
		return ""
	}
	return fmt.Sprintf("full receive buffers dropped %s, %s of the queries sent", strings.Join(places, " and "), percent(share(dropped, e.total.Sent)))
}

// connectionEvidence is empty unless the server turned connections away.
func (e *examination) connectionEvidence() string {
	if !slices.Contains([]load.Transport{load.TCP, load.DoT, load.DoH}, e.shape.Transport) {
		return ""
	}
	party, used := e.Servers[e.target], e.servers[e.target]
	// The kernel counts connections that wait in the listen queue as established too.
	established, listed := used.Sockets["established"]
	if limit := party.ConnectionLimit; limit > 0 && e.shape.Connections > limit && (!listed || established >= limit*9/10 || used.ListenDrops > 0) {
		text := fmt.Sprintf("%s accepts %s connections and %s were asked for", e.target, count(limit), count(e.shape.Connections))
		if listed {
			text += fmt.Sprintf(" (%s established, %s dropped at the listen queue)", count(established), count(used.ListenDrops))
		}
		return text
	}
	// Drops during the warm-up are only the rush of connecting, which the kernel retries.
	if first, last, ok := e.span(party); ok && last.ListenDrops > first.ListenDrops {
		return fmt.Sprintf("the listen queue of %s dropped %s connection attempts while measuring", e.target, count(last.ListenDrops-first.ListenDrops))
	}
	return ""
}

func (e *examination) searchEvidence() string {
	text := Number(e.Search.CapacityQPS) + " queries/s held"
	if e.Search.CapacityQPS == 0 {
		text = "no rate held"
	}
	var lowest float64
	var why string
	for _, step := range e.Search.Steps {
		if !step.Held && step.Rate > e.Search.CapacityQPS && (lowest == 0 || step.Rate <= lowest) {
			lowest, why = step.Rate, step.Why
		}
	}
	if lowest > 0 {
		text += fmt.Sprintf(", and %s queries/s failed (%s)", Number(lowest), strings.TrimSuffix(why, "."))
	}
	return text
}

// commonLimit is the limit of most trials, in the words of the middle one by throughput.
func commonLimit(trials []Finding) Limit {
	byKind := map[LimitKind][]Finding{}
	var kinds []LimitKind
	for _, f := range trials {
		if byKind[f.Limit.Kind] == nil {
			kinds = append(kinds, f.Limit.Kind)
		}
		byKind[f.Limit.Kind] = append(byKind[f.Limit.Kind], f)
	}
	if len(kinds) == 0 {
		return Limit{LimitUnknown, "The limit is unknown: no trial was valid."}
	}
	// A tie goes to the limit that casts doubt on the figure.
	weight := func(kind LimitKind) int {
		if kind == LimitServerCPU || kind == LimitNone {
			return 2*len(byKind[kind]) - 1
		}
		return 2 * len(byKind[kind])
	}
	slices.SortStableFunc(kinds, func(a, b LimitKind) int { return weight(b) - weight(a) })
	most := byKind[kinds[0]]
	slices.SortStableFunc(most, func(a, b Finding) int { return cmp.Compare(a.Values["qps"], b.Values["qps"]) })
	limit := most[len(most)/2].Limit
	if len(kinds) > 1 {
		var others []string
		for _, kind := range kinds[1:] {
			others = append(others, fmt.Sprintf("%s in %d", kind, len(byKind[kind])))
		}
		limit.Text += fmt.Sprintf(" That was so in %d of %d trials; the limit was %s.", len(most), len(trials), strings.Join(others, " and "))
	}
	return limit
}

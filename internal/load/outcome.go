package load

import "dnslab/internal/x/check"

// Kinds of replies. After Truncated and BadCookie, the query was asked again.
const (
	NoData      = "NODATA"
	Truncated   = "truncated"
	BadCookie   = "cookie refused"
	WrongCookie = "wrong cookie"
	// Retried is a stub's second attempt, after an error or no reply.
	Retried = "retried"
)

// Tally counts what happened to a set of queries.
type Tally struct {
	// Seconds is the time over which they were sent.
	Seconds float64 `json:"seconds"`
	// Intended is what the rate or the capture called for. In a closed loop it equals Sent.
	Intended int64 `json:"intended"`
	Sent     int64 `json:"sent"`
	// Answered counts answers that came within the timeout, whatever their response code.
	Answered int64 `json:"answered"`
	// Arrived counts the answers that came within Seconds, whenever their queries left. The measurement
	// and the phases have it, and so has the last interval of sending, whose Answered holds later ones too.
	Arrived *int64 `json:"arrived,omitempty"`
	// Lost counts queries that timed out.
	Lost int64 `json:"lost"`
	// Aborted counts queries whose connection ended before the answer came.
	Aborted int64 `json:"aborted,omitempty"`
	// Stalled counts the answers about a name that took a second or more. Only a load with a Course gives it.
	Stalled int64 `json:"stalled,omitempty"`
	// Rcodes counts answers by response code, such as NOERROR.
	Rcodes map[string]int64 `json:"rcodes,omitempty"`
	// Replies counts those of note, by kind: those of the constants above, each extended error as in "EDE 18 Prohibited",
	// and each HTTP error as in "HTTP 429". Only the native engine gives it.
	Replies map[string]int64 `json:"replies,omitempty"`
	// Latency holds the answered queries. It is empty where the engine keeps no histogram.
	Latency Histogram `json:"latency_us,omitempty"`
	// Opened counts the connections that were opened, by when they were called for. Only the native engine gives it.
	Opened int64 `json:"opened,omitempty"`
	// MeanLatencyMS is zero where it is unknown.
	MeanLatencyMS float64 `json:"mean_latency_ms,omitempty"`
}

// Interval is about one second of a load. Events count in the interval in which they are seen,
// so a loss appears one timeout after its query.
type Interval struct {
	// EndSeconds is the time since the load started.
	EndSeconds float64 `json:"end_seconds"`
	Warmup     bool    `json:"warmup,omitempty"`
	Tally
}

// Connections describes the connections of a whole load.
type Connections struct {
	Opened int64 `json:"opened"`
	// Peak is the most that were open at once, or zero where the engine cannot tell.
	Peak           int64 `json:"peak,omitempty"`
	Failed         int64 `json:"failed,omitempty"`
	ClosedByServer int64 `json:"closed_by_server,omitempty"`
	Resumed        int64 `json:"resumed,omitempty"`
	// Unready counts the long-lived connections that had yet to bring an answer when the warm-up ended.
	Unready int64 `json:"unready,omitempty"`
	// StreamLimit is the server's limit on a connection's open requests, if it held queries back.
	StreamLimit int `json:"stream_limit,omitempty"`
	// Handshake holds the time from dialling until a query could be sent.
	Handshake Histogram `json:"handshake_us,omitempty"`
	// TLS names the negotiated version and key exchange, where the engine can tell.
	TLS string `json:"tls,omitempty"`
}

// Burst is how queries left the generator, which changes what a server sees.
type Burst struct {
	// Mean and Max are queries per system call or batch.
	Mean float64 `json:"mean"`
	Max  int     `json:"max"`
}

// Depth is how many queries were outstanding on a connection just after a query left on it.
// So 1 is no pipelining.
type Depth struct {
	Mean float64 `json:"mean"`
	Max  int     `json:"max"`
}

// Together describes a load that several pods shared.
type Together struct {
	// Sent holds each pod's queries.
	Sent []int64 `json:"sent"`
	// SkewMS is the time from the first pod's start to the last one's, known to WithinMS.
	SkewMS   float64 `json:"skew_ms"`
	WithinMS float64 `json:"within_ms"`
}

// Outcome is everything that an engine saw.
type Outcome struct {
	// Command is the command line that gives the same load by hand.
	Command []string `json:"command"`
	// Total covers every query, warm-up included, so it can be set against a server's counters.
	Total Tally `json:"total"`
	// Measured leaves out the warm-up. All rates and latencies come from it.
	Measured    Tally       `json:"measured"`
	Intervals   []Interval  `json:"intervals"`
	Connections Connections `json:"connections"`
	Burst       Burst       `json:"burst"`
	// Pipeline is the depth reached after the warm-up. It is zero over UDP, and where the engine cannot tell.
	Pipeline Depth `json:"pipeline,omitzero"`
	// Phases holds, for each of Spec.Phases, what became of the queries that were due within it.
	Phases map[string]Tally `json:"phases,omitempty"`
	Course *Course          `json:"course,omitempty"`
	// Window is the cap on outstanding queries that was in force, or zero for none.
	Window int `json:"window,omitempty"`
	// Truncated counts UDP answers that were asked again over TCP.
	Truncated int64 `json:"truncated,omitempty"`
	// Withheld counts the queries that Spec.MaxRate kept from being sent.
	Withheld int64 `json:"withheld,omitempty"`
	// Ignored counts replies that answered nothing outstanding: late, repeated or wrong.
	Ignored  int64     `json:"ignored,omitempty"`
	Together *Together `json:"together,omitempty"`
	// Flaws are those of the engine that measured it.
	Flaws Flaws `json:"flaws,omitzero"`
	// Explained is set when Warnings say why connections or queries failed.
	Explained bool `json:"-"`
	// Warnings are the engine's known distortions for this load, and what went wrong, as sentences.
	Warnings check.Notes `json:"warnings,omitempty"`
}

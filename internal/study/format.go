package study

import (
	"encoding/json"

	"dnslab/internal/plan"
	"dnslab/internal/unit"
)

// These types are the file format. The schema is made from them, and files are checked against it.

type fileStudy struct {
	Format       int                       `json:"format" jsonschema:"minimum=1" jsonschema_description:"The version of this file format: 1."`
	Study        identifier                `json:"study" jsonschema:"required" jsonschema_description:"The study's name in results and dashboards."`
	Title        string                    `json:"title" jsonschema_description:"The heading in the report. Default: the name."`
	About        string                    `json:"about" jsonschema_description:"Plain text for the report. A blank line starts a paragraph."`
	Source       *plan.Source              `json:"source" jsonschema_description:"The publication that the study reproduces."`
	Setup        []plan.SetupRow           `json:"setup" jsonschema_description:"The publication's set-up beside this one."`
	Parameters   map[string]any            `json:"parameters" jsonschema_description:"Values that the rest of the file uses as ${name}."`
	Profiles     map[string]map[string]any `json:"profiles" jsonschema_description:"For each profile, the parameters that it changes."`
	Defaults     fileDefaults              `json:"defaults" jsonschema_description:"What every scenario starts from."`
	Scenarios    []fileScenario            `json:"scenarios" jsonschema:"required" jsonschema_description:"The things to measure."`
	Scale        *fileScale                `json:"scale" jsonschema_description:"Measure the host's capacity first, and fit the replays to it."`
	WattsPerCore float64                   `json:"watts_per_core" jsonschema:"minimum=0.01,maximum=1000" jsonschema_description:"Turns CPU time into energy where the host cannot measure that. Default: 10."`
	Analyses     []fileAnalysis            `json:"analyses" jsonschema_description:"Calculations over scenarios, such as a slope or a model's fit."`
	Figures      []fileFigure              `json:"figures" jsonschema_description:"The drawings in the report."`
	Claims       []fileClaim               `json:"claims" jsonschema_description:"Statements for the report to judge."`
	Thresholds   []fileThreshold           `json:"thresholds" jsonschema_description:"Limits that fail the command when a scenario's figure is outside them, or was not measured."`
	Change       *fileChange               `json:"change" jsonschema_description:"Whether one scenario may replace another: their answers are compared, and then their cost."`
	Lesson       map[string]any            `json:"lesson" jsonschema_description:"The steps by which dnslab demo walks through the study."`
}

type fileScenario struct {
	ID    identifier `json:"id" jsonschema:"required" jsonschema_description:"The scenario's name. Each matrix value that it does not use is appended."`
	Title string     `json:"title" jsonschema_description:"The label in figures."`
	fileDefaults
}

type fileDefaults struct {
	Group       string                     `json:"group" jsonschema_description:"Scenarios of one group run next to each other in every round."`
	Matrix      map[string][]any           `json:"matrix" jsonschema_description:"One scenario for each combination of these values, which it uses as ${key}."`
	Repeats     int                        `json:"repeats" jsonschema:"minimum=0,maximum=1000" jsonschema_description:"The number of trials, with 0 to leave the scenario out. Default: auto, which is 6 and more while a claim is open, or 1 under smoke."`
	ServerCores int                        `json:"server_cores" jsonschema:"minimum=1,maximum=1024" jsonschema_description:"Cores for the server under test alone. Default: 1."`
	Servers     map[string]json.RawMessage `json:"servers" jsonschema_description:"Settings of the servers on the path from load.target. Those under target go to the server under test, whichever it is."`
	Instance    int                        `json:"instance" jsonschema:"minimum=1,maximum=100" jsonschema_description:"Scenarios with different numbers have servers of their own, which are up together. Default: 1."`
	Load        plan.Load                  `json:"load" jsonschema_description:"What is sent, and to which server."`
	Loads       map[string]plan.Further    `json:"loads" jsonschema_description:"Further loads on the same server, by name. SCENARIO/NAME names one."`
	Actors      map[string]json.RawMessage `json:"actors" jsonschema_description:"What else runs for as long as the load, with its settings."`
	Faults      []plan.Fault               `json:"faults" jsonschema_description:"What is done to the servers during each trial, and then undone."`
	Phases      []filePhase                `json:"phases" jsonschema_description:"Stretches of a trial with figures of their own. SCENARIO/NAME names one."`
	Pods        int                        `json:"pods" jsonschema:"minimum=0,maximum=48" jsonschema_description:"How many load pods share the load. Default: as many as its connections need."`
	RTT         unit.Duration              `json:"rtt" jsonschema_description:"Added to the round trip between the pods and the servers."`
	UpstreamRTT unit.Duration              `json:"upstream_rtt" jsonschema_description:"Added to the round trip between CoreDNS and BIND."`
	Restart     bool                       `json:"restart" jsonschema_description:"Start the server under test anew for each trial, and prime it as usual."`
	ColdStart   bool                       `json:"cold_start" jsonschema_description:"Restart the servers before each trial, and measure with no warm-up."`
	Metered     bool                       `json:"metered" jsonschema_description:"Skip the scenario on a host that does not measure its energy."`
	Host        map[string]int             `json:"host" jsonschema_description:"Machine-wide kernel settings. The scenario is skipped unless the user allows them."`
	Expect      plan.Expect                `json:"expect" jsonschema_description:"What counts as normal."`
	Search      *plan.Search               `json:"search" jsonschema_description:"Make each trial a search for the highest rate that holds a loss limit and a p99 limit."`
	Sweep       *fileSweep                 `json:"sweep" jsonschema_description:"One scenario, named ID@RATE, for each offered rate."`
}

type fileScale struct {
	Scenario string     `json:"scenario" jsonschema:"required" jsonschema_description:"The scenario whose server is measured."`
	Share    unit.Share `json:"share" jsonschema_description:"How much of the capacity the fastest replay may ask for. Default: slow nothing, and only report."`
}

type fileAnalysis struct {
	ID      identifier       `json:"id" jsonschema:"required" jsonschema_description:"Claims and figures name it as they name a scenario. Each matrix value that it does not use is appended."`
	Kind    string           `json:"kind" jsonschema:"required"`
	Title   string           `json:"title"`
	Caption string           `json:"caption"`
	Of      []string         `json:"of" jsonschema:"required" jsonschema_description:"Ids or patterns of scenarios, their parts or earlier analyses."`
	With    map[string]any   `json:"with" jsonschema_description:"The kind's settings."`
	Matrix  map[string][]any `json:"matrix" jsonschema_description:"One analysis for each combination of these values, which it uses as ${key}."`
}

type fileSweep struct {
	Rates  []unit.Rate `json:"rates" jsonschema_description:"The rates, in place of from and to."`
	From   unit.Rate   `json:"from" jsonschema_description:"The lowest rate. Default: to divided by points."`
	To     unit.Rate   `json:"to" jsonschema_description:"The highest rate."`
	Points int         `json:"points" jsonschema:"minimum=2,maximum=200" jsonschema_description:"How many evenly spaced rates. Default: 5."`
}

type fileFigure struct {
	ID        identifier       `json:"id" jsonschema:"required" jsonschema_description:"The figure's name, also that of its SVG file."`
	Kind      string           `json:"kind" jsonschema:"enum=bars,enum=stack,enum=timeline,enum=percentiles,enum=sweep,enum=bands,enum=lines,enum=table,enum=analysis" jsonschema_description:"Default: bars."`
	Title     string           `json:"title"`
	Caption   string           `json:"caption"`
	Scenarios []string         `json:"scenarios" jsonschema_description:"Ids of scenarios, their parts or analyses, or patterns such as direct-*."`
	Metrics   []metricName     `json:"metrics" jsonschema_description:"One panel or column each. Default: qps."`
	X         metricName       `json:"x" jsonschema_description:"For lines, the metric along the bottom."`
	Lines     []fileLine       `json:"lines" jsonschema_description:"In place of scenarios: the curves of lines, the groups of bars, or the rows of a table."`
	Columns   []string         `json:"columns" jsonschema_description:"For bars or a table with lines, a heading for each scenario in a line."`
	Matrix    map[string][]any `json:"matrix" jsonschema_description:"One figure for each combination of these values, which it uses as ${key}."`
}

type fileLine struct {
	Title     string   `json:"title" jsonschema:"required"`
	Scenarios []string `json:"scenarios" jsonschema:"required" jsonschema_description:"Ids or patterns."`
}

type fileClaim struct {
	ID        identifier `json:"id" jsonschema:"required"`
	Text      string     `json:"text" jsonschema:"required" jsonschema_description:"The claim in words."`
	Published string     `json:"published" jsonschema_description:"The publication's figure, in words."`
	Headline  bool       `json:"headline" jsonschema_description:"The findings give this claim, whatever its verdict."`
	Ours      bool       `json:"ours" jsonschema_description:"The publication did not make this claim."`
	Synthetic bool       `json:"synthetic" jsonschema_description:"The verdict follows from how a made-up workload was built."`
	fileTest
	All  []fileClaimPart `json:"all" jsonschema_description:"Several tests, of which the weakest gives the verdict. Each starts from the claim's own keys."`
	Note string          `json:"note" jsonschema_description:"Shown with the verdict."`
}

type fileClaimPart struct {
	Text string `json:"text" jsonschema_description:"This part in words. Default: its ids."`
	fileTest
}

type fileTest struct {
	Metric         metricName      `json:"metric"`
	Relation       string          `json:"relation" jsonschema:"enum=higher,enum=lower,enum=same,enum=not-higher,enum=rising,enum=falling,enum=above,enum=below" jsonschema_description:"The first scenario against the second; for rising and falling, each against the one before; for above and below, one against limit."`
	Of             []string        `json:"of" jsonschema_description:"The ids of the scenarios, their parts or analyses."`
	Margin         quantity        `json:"margin" jsonschema_description:"The largest effect that counts as none: a share with %, 15% by default, or a number in the metric's unit, which for a latency is a duration."`
	MarginPerKQPS  float64         `json:"margin_per_kqps" jsonschema:"minimum=0" jsonschema_description:"Raises a margin in the metric's unit to this much for each 1,000 answers a second."`
	Limit          quantity        `json:"limit" jsonschema_description:"For above and below, in the metric's unit."`
	PublishedRatio float64         `json:"published_ratio" jsonschema:"minimum=0.000001" jsonschema_description:"The publication's first scenario over its second."`
	PublishedBound string          `json:"published_bound" jsonschema:"enum=at-least,enum=at-most" jsonschema_description:"The publication gives only a bound: its effect is at least, or at most, that of published_ratio."`
	Given          []fileCondition `json:"given" jsonschema_description:"What the experiment must meet. If one fails, the claim is not-measurable."`
}

type fileCondition struct {
	Text      string     `json:"text" jsonschema:"required" jsonschema_description:"The condition in words, as in: the server is saturated."`
	Of        []string   `json:"of" jsonschema_description:"The scenarios or parts that must each meet it. Default: those of the claim."`
	LimitedBy string     `json:"limited_by" jsonschema:"enum=server-cpu,enum=connection-limit,enum=window,enum=none" jsonschema_description:"What must have limited them, in place of a metric. none means that the offered rate was held."`
	Metric    metricName `json:"metric"`
	Min       quantity   `json:"min" jsonschema_description:"In the metric's unit, as in 20k, 5ms or 1%."`
	Max       quantity   `json:"max" jsonschema_description:"In the metric's unit, as in 20k, 5ms or 1%."`
}

type fileThreshold struct {
	Scenario string     `json:"scenario" jsonschema:"required" jsonschema_description:"An id, or a pattern such as direct-*."`
	Metric   metricName `json:"metric" jsonschema:"required"`
	Min      quantity   `json:"min" jsonschema_description:"In the metric's unit, as in 20k, 5ms or 1%."`
	Max      quantity   `json:"max" jsonschema_description:"In the metric's unit, as in 20k, 5ms or 1%."`
}

type (
	// identifier is safe in a file name and in a PromQL label.
	identifier string
	metricName string
	// quantity is a number whose unit depends on a metric.
	quantity string
)

// hostSettings are the only kernel settings that a study may change.
var hostSettings = []string{"net.core.busy_read", "net.core.busy_poll"}

// descriptions is for the keys that come straight from the plan's types.
var descriptions = map[string]string{
	"load.engine":                     "What sends the load. Default: native. With none, the actors do all the work.",
	"load.target":                     "The server under test, or own for the one that the environment file names. Default: bind.",
	"load.queries":                    "Your own query list, capture or log, or - for standard input. Default: each record of the zone under test.",
	"load.name_column":                "The heading or number of the column of names, where queries is a table. Default: by its header.",
	"load.type_column":                "The heading or number of the column of types, or none to ask for A. Default: by the header.",
	"load.count_column":               "The heading or number of the column of counts, or none to ask once a row. Default: by the header.",
	"load.transport":                  "Default: udp.",
	"load.rate":                       "Offered queries per second. Default: as fast as answers come back.",
	"load.arrivals":                   "How queries are spaced under a rate.",
	"load.connections":                "Connections, or sockets over UDP.",
	"load.in_flight":                  "The most queries outstanding. Default: 100, or no cap under a rate.",
	"load.threads":                    "The generator's threads. With no engine and no pods, each is a pod.",
	"load.warmup":                     "Sent first, and left out of the figures. Default: 1s.",
	"load.duration":                   "How long each trial measures. Default: 3s.",
	"load.timeout":                    "How long a query waits before it is lost. Default: 1s.",
	"load.batch":                      "In a closed loop, the queries that are sent on a connection together.",
	"load.pipeline":                   "The most queries outstanding on one connection.",
	"load.lifetime":                   "Replace each connection after this long.",
	"load.queries_per_connection":     "Replace each connection after this many queries.",
	"load.idle_timeout":               "Close a connection that has been idle this long.",
	"load.hold_idle":                  "Open every connection, send one query on it and keep it open.",
	"load.resume":                     "Use TLS session resumption.",
	"load.method":                     "For DoH. Default: POST.",
	"load.http1":                      "Send DoH over HTTP/1.1, and not HTTP/2.",
	"load.plain_http":                 "Send DoH without TLS, as a proxy does.",
	"load.edns_size":                  "The advertised UDP size. Default: as recorded, and for a list no OPT record.",
	"load.dnssec":                     "Set or clear the DO bit. Default: as recorded.",
	"load.rd":                         "Set or clear the RD bit. Default: as recorded, and set for a list.",
	"load.cd":                         "Set or clear the CD bit. Default: as recorded.",
	"load.cookies":                    "Have every query carry a cookie, or none. Default: as recorded.",
	"load.subnet":                     "The client subnet of every query, as in 192.0.2.0/24, or none. Default: as recorded.",
	"load.format":                     "The format of queries, such as bind or dnstap. Default: by its content.",
	"load.replay.own_addresses":       "Give each client a source address of its own. Default: true.",
	"load.replay.recorded_transports": "Send each query over the transport that it came on. Default: true, unless transport or mix is set.",
	"load.replay":                     "Take timing and clients from the capture or log in queries.",
	"load.replay.speed":               "2 plays twice as fast.",
	"load.replay.max_gap":             "Longer silences are shortened to this.",
	"load.replay.mix":                 "Gives each client a transport, by weight.",
	"load.from_clients":               "Send each query from the address that it was recorded from, within the server's own network. It needs the target custom.",
	"load.list":                       "One of the zone's further query lists, in place of its records.",
	"load.fit":                        "Lower the rate, or slow the replay, to suit what the host answers.",
	"load.random_label":               "Put a new random label in front of each name, so that no cache has it.",
	"load.stub":                       "Ask as glibc does: from a new port each time, and once more after half of the timeout, which is then 10s by default.",
	"load.reconnect_at":               "Close every connection at this time after the start, and open them again at once.",
	"load.replay.one_in":              "Keep one client in this many, with all of its queries.",
	"load.replay.synthetic":           "Make the traffic up, unless queries names a capture.",
	"load.replay.synthetic.rate":      "The mean rate of all clients together, before one_in.",
	"load.replay.synthetic.clients":   "The number of clients.",
	"load.replay.synthetic.zipf":      "The exponent of popularity.",
	"load.replay.synthetic.swing":     "Move the rate up and down by this share of the mean.",
	"load.replay.synthetic.period":    "The time of one swing.",
	"expect.cached":                   "Answers from the server's cache are intended, and need no warning.",
	"expect.rcodes":                   "Any other code makes a trial invalid, and [] accepts all. Default: NOERROR, or with your own queries any mix that is not mostly errors.",
	"expect.loss":                     "The share of queries that may be lost without a warning. Default: 1%.",
	"expect.servfail":                 "The share of answers that may be SERVFAIL all the same, under intended overload. Default: none.",
	"search.from":                     "The first rate tried. Default: 1k.",
	"search.to":                       "The highest rate tried. Default: 1M.",
	"search.loss":                     "The most that may go unanswered. Default: 1%.",
	"search.p99":                      "The highest 99th percentile of latency. Default: 100ms.",
	"search.step":                     "The length of the short loads; load.duration is that of the confirming ones. Default: 1s.",
	"search.precision":                "Stop when the rates that held and failed are this close. Default: 5%.",
}

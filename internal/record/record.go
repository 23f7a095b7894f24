// Package record stores runs. What it stores is the only truth: every figure is worked out from it.
package record

import (
	"encoding/json"
	"maps"
	"math"
	"reflect"
	"slices"
	"strings"
	"time"

	"dnslab/internal/load"
	"dnslab/internal/plan"
	"dnslab/internal/record/counter"
	"dnslab/internal/x/check"
	"dnslab/internal/x/secret"
)

// Format is the version of the stored records.
const Format = 1

// Run is run.json.
type Run struct {
	Format  int       `json:"format"`
	Started time.Time `json:"started"`
	// Finished is zero while the run goes on, and after it was interrupted.
	Finished time.Time   `json:"finished,omitzero"`
	Command  []string    `json:"command"`
	Plans    []plan.Plan `json:"plans"`
	Host     Host        `json:"host"`
	// Runner is what ran the load: kind, docker or cluster. LoadHost is set where that was another
	// machine than Host, and describes the first load pod's.
	Runner   string `json:"runner,omitempty"`
	LoadHost Host   `json:"load_host,omitzero"`
	// Versions holds each program's version, such as dnslab, bind, dnsperf and kubernetes.
	Versions map[string]string `json:"versions"`
	// Images holds the id of each image, by its name.
	Images map[string]string `json:"images"`
	// Digests holds the SHA-256 of what else makes trials alike: the "plan", the "environment" and dnslab's own "configuration" files.
	Digests map[string]string `json:"digests,omitempty"`
	Skipped []Skip            `json:"skipped"`
	// Own is set if a scenario has a server outside the lab as its target.
	Own *Own `json:"own,omitempty"`
	// EditedFiles holds the SHA-256 of each file of the user's that was read in place of a built-in one.
	EditedFiles map[string]string `json:"edited_files,omitempty"`
	// Scales holds, by study, how far rates were lowered to suit the host.
	Scales map[string]Scale `json:"scales,omitempty"`

	// Answers holds, by study, how the two sides of its change answered.
	Answers map[string]Answers `json:"answers,omitempty"`
	// Trials are stored one to a file, in the order of running. Open reads them. A run under way
	// holds none, so that its memory does not grow with its length.
	Trials []Trial `json:"-"`
	// files holds the names of each scenario's files.
	files map[scenarioKey][]string
	// lastFile is the highest number among those files, of which a user may have deleted some.
	lastFile int
	// secrets holds those that its records have shown so far.
	secrets secret.Known
}

// Skips reports whether a scenario is one that cannot run.
func (r *Run) Skips(studyName, id string) bool {
	return slices.ContainsFunc(r.Skipped, func(s Skip) bool { return s.Study == studyName && s.ID == plan.Original(id) })
}

// Completed reports whether Trials holds a slot's trial, run to its end.
func (r *Run) Completed(studyName string, slot plan.Slot) bool {
	return slices.ContainsFunc(r.Trials, func(t Trial) bool {
		return t.Study == studyName && t.Scenario == slot.Scenario && t.Round == slot.Round && t.Error == ""
	})
}

// Host describes the machine that the servers ran on, which under Docker Desktop is its virtual machine.
type Host struct {
	CPU         string `json:"cpu"`
	Cores       int    `json:"cores"`
	MemoryBytes int64  `json:"memory_bytes"`
	Arch        string `json:"arch"`
	OS          string `json:"os"`
	Kernel      string `json:"kernel"`
	Cgroup      string `json:"cgroup"`
	Tuning
}

// Tuning holds the kernel's settings that change what is measured, as a container meets them. A run may lack them all.
type Tuning struct {
	// ReceiveDefault is the bytes of a socket's receive buffer. ReceiveMax and SendMax are the most that a program may ask for.
	ReceiveDefault int    `json:"rmem_default,omitempty"`
	ReceiveMax     int    `json:"rmem_max,omitempty"`
	SendMax        int    `json:"wmem_max,omitempty"`
	Congestion     string `json:"tcp_congestion_control,omitempty"`
	// Interrupts says who is charged for their time: the running "task", or "nobody".
	Interrupts string `json:"interrupts_charged_to,omitempty"`
	// Governor sets the cores' frequency. A virtual machine has none.
	Governor string `json:"governor,omitempty"`
}

// Scale is the outcome of a plan's Scale, and of its loads' Fit.
type Scale struct {
	// AskedQPS is the highest rate that the plan asks for, and CapacityQPS what the host answered at most.
	AskedQPS    float64 `json:"asked_qps"`
	CapacityQPS float64 `json:"capacity_qps"`
	// Factor multiplied the rate of every replay. It is at most 1, and below it only if the plan allows.
	Factor float64 `json:"factor"`
	// Capacities holds the throughput of each scenario that a load is fitted to.
	Capacities map[string]float64 `json:"capacities,omitempty"`
}

// Skip is a scenario that was not run.
type Skip struct {
	Study  string `json:"study"`
	ID     string `json:"id"`
	Reason string `json:"reason"`
}

// Trial is one run of a scenario.
type Trial struct {
	Study    string `json:"study"`
	Scenario string `json:"scenario"`
	Round    int    `json:"round"`
	// Block is set unless the trial ran alone. In turns, the times of its samples and its outcome are on
	// a clock that ran only in its own.
	Block *plan.Block `json:"block,omitempty"`
	// Started and Ended enclose the load, from its start until the last answer or timeout.
	Started time.Time `json:"started"`
	Ended   time.Time `json:"ended"`
	// Error says why the trial could not be completed. The other fields then hold what there is.
	Error string `json:"error,omitempty"`
	// Fault is the kind of that error.
	Fault     Fault        `json:"fault,omitempty"`
	Spec      load.Spec    `json:"spec"`
	Outcome   load.Outcome `json:"outcome"`
	Generator Process      `json:"generator"`
	// Servers holds each server on the path.
	Servers map[string]Process `json:"servers"`
	// Exported takes the place of Servers for a server outside the lab, if that has an exporter.
	Exported *Exported `json:"exported,omitempty"`
	// Loads holds the scenario's further loads, by name.
	Loads map[string]Load `json:"loads,omitempty"`
	// Actors holds each actor's own record, by its kind.
	Actors map[string]json.RawMessage `json:"actors,omitempty"`
	// Faults holds the scheduled ones, in the scenario's order.
	Faults []Inflicted `json:"faults,omitempty"`
	// PrimedTruncated is the share of the replies over UDP that were truncated while a cache was primed.
	PrimedTruncated float64 `json:"primed_truncated,omitempty"`
	// IdleWatts is the processor packages' power at rest, up to a minute before the load. It is zero without RAPL.
	IdleWatts float64 `json:"idle_watts,omitempty"`
	// Search is set for a capacity search. The other fields then describe the last confirming load.
	Search *Search `json:"search,omitempty"`
	// Profile is set in a trial that was run for it, which gives no figures.
	Profile *Profile `json:"profile,omitempty"`
	// Warnings are about the set-up, such as cores that had to be shared.
	Warnings []string `json:"warnings,omitempty"`
}

// Fault is what kept a trial from being completed.
type Fault string

// The faults.
const (
	// FaultServer is a server that ended or froze.
	FaultServer Fault = "server"
	// FaultLoad is any failure under load that has no other known cause.
	FaultLoad Fault = "load"
	// FaultSetup is a failure before any load.
	FaultSetup Fault = "setup"
	// FaultLab is the loss of a load pod, or of the node or engine under it.
	FaultLab Fault = "lab"
	// FaultPause is a host that slept, or dnslab or a load pod that was stopped.
	FaultPause Fault = "pause"
	// FaultDisk is a full disk under a server or a pod.
	FaultDisk Fault = "disk"
)

// Outside reports whether the fault says nothing of the scenario, so that a trial run again makes up for it.
func (f Fault) Outside() bool {
	return f == FaultSetup || f == FaultLab || f == FaultPause || f == FaultDisk
}

// Load is a further load of a trial. The times in its spec and outcome count from its own start.
type Load struct {
	// StartSeconds is that start, on the trial's clock.
	StartSeconds float64      `json:"start_seconds"`
	Spec         load.Spec    `json:"spec"`
	Outcome      load.Outcome `json:"outcome"`
}

// Reading is a server's counters at one moment, as grown since the drain before the load.
type Reading struct {
	AtSeconds float64        `json:"at_seconds"`
	Counters  counter.Values `json:"counters"`
}

// Process is a server or the generator during one trial.
type Process struct {
	// CPUs are the cores that it was pinned to.
	CPUs []int `json:"cpus"`
	// Machine numbers the machine that has those cores. The servers' host is 0.
	Machine int `json:"machine,omitempty"`
	// CPULimit caps its CPU time, in cores. Zero is no cap.
	CPULimit float64 `json:"cpu_limit,omitempty"`
	// Replicas counts its pods, where there are several: every figure here is then their sum, and so
	// is CPULimit. Listeners counts the sockets that each listens on, where that was chosen.
	Replicas  int `json:"replicas,omitempty"`
	Listeners int `json:"listeners,omitempty"`
	// Pods is set for several replicas or load pods, in the order of each sample's.
	Pods []Pod `json:"pods,omitempty"`
	// ConnectionLimit is the most TCP and TLS connections that a server accepts, or zero.
	ConnectionLimit int `json:"connection_limit,omitempty"`
	// Before and After were read with the lab drained.
	Before Sample `json:"before"`
	After  Sample `json:"after"`
	// Samples were read under load: at its start, about every second, at the end of the warm-up and
	// just before sending ends. Each is within some milliseconds of those moments.
	Samples []Sample `json:"samples"`
	// Counters is how much a server's own counters grew from Before to After.
	Counters counter.Values    `json:"counters,omitempty"`
	Files    map[string]string `json:"files,omitempty"`
	Command  []string          `json:"command,omitempty"`
	// Adapted takes the place of Files for a user's own configuration.
	Adapted *Adapted `json:"adapted,omitempty"`
	// Readings go with Samples, for a server whose counters are followed.
	Readings []Reading `json:"readings,omitempty"`
	// Trace is what its kind's Trace returned.
	Trace json.RawMessage `json:"trace,omitempty"`
	// Key is the type of the key in a server's certificate, such as "ECDSA P-256".
	Key string `json:"key,omitempty"`
	// Exit says how a server ended or froze, if it did, and Log holds its last lines.
	Exit string   `json:"exit,omitempty"`
	Log  []string `json:"log,omitempty"`
}

// Pod is what one of a Process's several pods may use.
type Pod struct {
	CPUs []int `json:"cpus"`
	// CPULimit is in cores: its cap, or the number of its threads where that is less. Zero is no limit.
	CPULimit float64 `json:"cpu_limit,omitempty"`
}

// Search is the course of a capacity search.
type Search struct {
	// CapacityQPS is the highest rate that a long load confirmed, or zero if none did.
	CapacityQPS float64 `json:"capacity_qps"`
	// AtCeiling means that the highest rate allowed held, so the capacity is at least that.
	AtCeiling bool   `json:"at_ceiling,omitempty"`
	Steps     []Step `json:"steps"`
}

// Step is one load of a capacity search.
type Step struct {
	Rate    float64 `json:"rate"`
	Confirm bool    `json:"confirm,omitempty"`
	Held    bool    `json:"held"`
	// Why names the limit that was broken, with the figure.
	Why string `json:"why,omitempty"`
}

// Own is the server outside the lab that a run's scenarios with the target "own" were sent to.
type Own struct {
	Address string                 `json:"address"`
	MaxRate int                    `json:"max_rate"`
	Ports   map[load.Transport]int `json:"ports"`
	Zone    string                 `json:"zone,omitempty"`
	TLSName string                 `json:"tls_name,omitempty"`
	// Exporter is empty where nothing was seen of the server's side.
	Exporter string `json:"exporter,omitempty"`
}

// Exported is what the exporter of such a server said of one trial.
type Exported struct {
	// Counters is how much they grew from just before the load until it was answered. They count every client.
	Counters counter.Values `json:"counters,omitempty"`
	// BackgroundQPS is the rate of other clients' queries in the second before the load.
	BackgroundQPS float64 `json:"background_qps"`
	// Unread says why there are no counters.
	Unread string `json:"unread,omitempty"`
}

// Changes names each version and image of a run that is not what it was in an earlier one, and a new host,
// plan, configuration or choice of scenarios.
func (r *Run) Changes(earlier *Run) []string {
	var changes check.Notes
	differ := func(kind string, then, now map[string]string) {
		for _, name := range slices.Sorted(maps.Keys(then)) {
			changes.If(now[name] != then[name], "%s%s was %q and is now %q", kind, name, then[name], now[name])
		}
	}
	differ("", earlier.Versions, r.Versions)
	differ("the image of ", earlier.Images, r.Images)
	if earlier.Own != nil && r.Own != nil && !reflect.DeepEqual(earlier.Own, r.Own) {
		changes.Add("your own server was %+v and is now %+v", *earlier.Own, *r.Own)
	}
	edited := map[string]string{}
	maps.Copy(edited, earlier.EditedFiles)
	maps.Copy(edited, r.EditedFiles)
	for _, name := range slices.Sorted(maps.Keys(edited)) {
		// A run keeps its own plan, and no dashboard touches a trial.
		folder, _, _ := strings.Cut(name, "/")
		matters := !slices.Contains([]string{"studies", "lessons", "grafana"}, folder)
		changes.If(matters && earlier.EditedFiles[name] != r.EditedFiles[name],
			"%q is not the file that it was: see DNSLAB_FILES", name)
	}
	for _, name := range slices.Sorted(maps.Keys(earlier.Digests)) {
		changes.If(r.Digests[name] != earlier.Digests[name], "the %s is not the one that it started with", name)
	}
	for _, s := range r.Skipped {
		changes.If(!earlier.Skips(s.Study, s.ID), "%s of %s is now skipped: %s", s.ID, s.Study, s.Reason)
	}
	for _, s := range earlier.Skipped {
		changes.If(!r.Skips(s.Study, s.ID), "%s of %s was skipped, and now is not: %s", s.ID, s.Study, s.Reason)
	}
	changes.If(!earlier.Host.like(r.Host), "the host was %+v and is now %+v", earlier.Host, r.Host)
	changes.If(earlier.Runner != r.Runner || !earlier.LoadHost.like(r.LoadHost),
		"the load ran under %s %+v and now runs under %s %+v", earlier.Runner, earlier.LoadHost, r.Runner, r.LoadHost)
	return changes
}

// like allows for the kernel keeping back a little more or less memory at each boot.
func (h Host) like(other Host) bool {
	if math.Abs(float64(h.MemoryBytes-other.MemoryBytes)) < 0.01*float64(h.MemoryBytes) {
		h.MemoryBytes = other.MemoryBytes
	}
	// A run may have recorded none.
	if h.Tuning == (Tuning{}) {
		h.Tuning = other.Tuning
	}
	return h == other
}

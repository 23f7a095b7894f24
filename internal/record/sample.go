package record

// Sample is one reading. Times, packets, bytes and drops are totals since some earlier moment, so
// only differences between samples mean anything.
type Sample struct {
	// AtSeconds is the time since the load started. It is negative before it.
	AtSeconds float64 `json:"at_seconds"`
	// CPUSeconds is the cgroup's user and system time.
	CPUSeconds       float64 `json:"cpu_seconds"`
	ThrottledSeconds float64 `json:"throttled_seconds"`
	// UserSeconds and SystemSeconds are the kernel's division of the cgroup's time. It is sampled at the
	// clock's ticks, so they need not add up to CPUSeconds. Both are zero where unknown.
	UserSeconds   float64 `json:"user_seconds,omitempty"`
	SystemSeconds float64 `json:"system_seconds,omitempty"`
	// SoftIRQUncharged is set where the kernel times interrupts, and so leaves softirqs out of all three.
	SoftIRQUncharged bool `json:"softirq_uncharged,omitempty"`
	// Periods counts the periods of a CPU limit in which the cgroup ran, and ThrottledPeriods those in which it used its quota up.
	Periods          int64 `json:"periods,omitempty"`
	ThrottledPeriods int64 `json:"throttled_periods,omitempty"`
	// QuotaCores is that limit, or zero. A cgroup above may have the same, and be the one that is throttled.
	QuotaCores float64 `json:"quota_cores,omitempty"`
	// Cores is what the cores that the process is pinned to did, for anyone.
	Cores Cores `json:"cores"`
	// MemoryBytes is the cgroup's use, page cache included. RSSBytes is the process's.
	MemoryBytes int64 `json:"memory_bytes"`
	RSSBytes    int64 `json:"rss_bytes"`
	// KernelBytes is the kernel's memory that is charged to the cgroup, sockets included. It is zero where unknown.
	KernelBytes int64 `json:"kernel_bytes,omitempty"`
	// Joules is the processor packages' energy, by RAPL. It is zero where the host has none.
	Joules float64 `json:"joules,omitempty"`
	// Clients counts the established TCP connections to ports 53, 443 and 853, which leaves out those
	// that a resolver made to its upstream. It comes with Sockets.
	Clients *int `json:"clients,omitempty"`
	// Sockets counts "udp", and TCP by state, such as "established" and "time_wait". Listing them is
	// dear, so only some samples have it.
	Sockets    map[string]int `json:"sockets,omitempty"`
	PacketsIn  int64          `json:"packets_in"`
	PacketsOut int64          `json:"packets_out"`
	BytesIn    int64          `json:"bytes_in"`
	BytesOut   int64          `json:"bytes_out"`
	// UDPDrops counts datagrams that found a socket's receive buffer full.
	UDPDrops int64 `json:"udp_drops"`
	// ListenDrops counts connections that found a listen queue full.
	ListenDrops int64 `json:"listen_drops"`
	// Conntrack is the namespace's entries now, and ConntrackMax the limit. Both are zero without the module.
	Conntrack    int64 `json:"conntrack"`
	ConntrackMax int64 `json:"conntrack_max"`
	// Pods holds each pod's part, in a sample that is the sum of several.
	Pods []PodSample `json:"pods,omitempty"`
}

// Add adds the sample of another of one load's pods, or of another of a server's replicas.
func (s *Sample) Add(other Sample) {
	s.CPUSeconds += other.CPUSeconds
	s.UserSeconds += other.UserSeconds
	s.SystemSeconds += other.SystemSeconds
	s.SoftIRQUncharged = s.SoftIRQUncharged || other.SoftIRQUncharged
	s.Cores.Add(other.Cores)
	if other.Conntrack*s.ConntrackMax > s.Conntrack*other.ConntrackMax {
		s.Conntrack, s.ConntrackMax = other.Conntrack, other.ConntrackMax
	}
	s.ThrottledSeconds += other.ThrottledSeconds
	if s.QuotaCores > 0 && other.QuotaCores > 0 {
		s.QuotaCores += other.QuotaCores
	} else {
		s.QuotaCores = 0
	}
	s.Periods += other.Periods
	s.ThrottledPeriods += other.ThrottledPeriods
	s.MemoryBytes += other.MemoryBytes
	s.RSSBytes += other.RSSBytes
	s.KernelBytes += other.KernelBytes
	s.PacketsIn += other.PacketsIn
	s.PacketsOut += other.PacketsOut
	s.BytesIn += other.BytesIn
	s.BytesOut += other.BytesOut
	s.UDPDrops += other.UDPDrops
	s.ListenDrops += other.ListenDrops
	if s.Clients != nil && other.Clients != nil {
		*s.Clients += *other.Clients
	}
	for state, count := range other.Sockets {
		if s.Sockets != nil {
			s.Sockets[state] += count
		}
	}
}

// PodSample is one pod's part of a Sample. Only the first pod on each machine has Cores.
type PodSample struct {
	CPUSeconds       float64 `json:"cpu_seconds"`
	ThrottledSeconds float64 `json:"throttled_seconds,omitempty"`
	QuotaCores       float64 `json:"quota_cores,omitempty"`
	Cores            Cores   `json:"cores,omitzero"`
}

// TCPSocketKB is about the size of Linux's record of a TCP socket.
const TCPSocketKB = 2.5

// LacksTCPSocket reports whether the kernel's memory for each connection covers its file, but is too
// little to hold its socket. Linux makes that before the server accepts, and not every host then charges it to the server.
func LacksTCPSocket(kernelKB float64) bool { return kernelKB > 0.5 && kernelKB < TCPSocketKB }

// Cores sums the kernel's accounts over a set of cores.
type Cores struct {
	BusySeconds float64 `json:"busy_seconds"`
	IdleSeconds float64 `json:"idle_seconds"`
	// StealSeconds is time that a hypervisor gave to someone else.
	StealSeconds float64 `json:"steal_seconds"`
	// SoftIRQSeconds is the part of BusySeconds that went to softirqs, in which the kernel carries packets.
	SoftIRQSeconds float64 `json:"softirq_seconds,omitempty"`
}

// Add adds the accounts of other cores.
func (c *Cores) Add(other Cores) {
	c.BusySeconds += other.BusySeconds
	c.IdleSeconds += other.IdleSeconds
	c.StealSeconds += other.StealSeconds
	c.SoftIRQSeconds += other.SoftIRQSeconds
}

// ZoneTrace is the trace of the miniature Internet. It gives every ranked zone's share of the link, in order of rank.
type ZoneTrace struct {
	Zones []TracedZone `json:"zones"`
}

// TracedZone counts the queries for names in a zone, to whichever server they went.
type TracedZone struct {
	Rank    int    `json:"rank"`
	Queries int64  `json:"queries"`
	Signed  bool   `json:"signed"`
	Name    string `json:"-"`
}

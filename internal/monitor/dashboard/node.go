package dashboard

var nodeBoard = board{
	name: "node", title: "Node",
	about: "The host's CPU and memory, and the network and sockets of BIND's container.",
	panels: []panel{
		{title: "CPU per core", unit: "percentunit", width: 12, about: "Time that each core was not idle. The server and the generator are pinned to different ones.",
			targets: []target{{"core {{cpu}}", "clamp_min(1 - sum by (cpu) " + perSecond(`node_cpu_seconds_total{mode=~"idle|iowait"}`) + ", 0)"}}},
		{title: "CPU by mode", unit: "suffix: cores", width: 12, about: "softirq is mostly packet handling. steal is time that a hypervisor gave to someone else.",
			targets: []target{{"{{mode}}", "sum by (mode) " + perSecond(`node_cpu_seconds_total{mode!="idle"}`)}}},
		{title: "Pressure", unit: "percentunit", width: 8, about: "The share of the time in which some task waited. A kernel may have this turned off.",
			targets: []target{
				{"CPU", perSecond("node_pressure_cpu_waiting_seconds_total")},
				{"memory", perSecond("node_pressure_memory_waiting_seconds_total")},
				{"disk", perSecond("node_pressure_io_waiting_seconds_total")}}},
		{title: "CPU of the servers and the generator", unit: "suffix: cores", width: 8, about: sampled,
			targets: []target{{"{{scenario}}, {{server}}", live("dnslab_server_cpu_cores")}}},
		{title: "Memory", unit: "bytes", width: 8, about: "The whole host's.",
			targets: []target{
				{"used", "node_memory_MemTotal_bytes - node_memory_MemAvailable_bytes"},
				{"total", "node_memory_MemTotal_bytes"}}},
		{title: "Packets", unit: "pps", width: 8, about: "On BIND's interface. " + scraped,
			targets: []target{
				{"in", "sum" + perSecond(`node_network_receive_packets_total{device!="lo"}`)},
				{"out", "sum" + perSecond(`node_network_transmit_packets_total{device!="lo"}`)}}},
		{title: "Traffic", unit: "bps", width: 8, about: "On BIND's interface. " + scraped,
			targets: []target{
				{"in", "8 * sum" + perSecond(`node_network_receive_bytes_total{device!="lo"}`)},
				{"out", "8 * sum" + perSecond(`node_network_transmit_bytes_total{device!="lo"}`)}}},
		{title: "Sockets", unit: "short", width: 8, about: "In BIND's network namespace.",
			targets: []target{
				{"TCP", "node_sockstat_TCP_inuse"},
				{"TIME_WAIT", "node_sockstat_TCP_tw"},
				{"UDP", "node_sockstat_UDP_inuse"}}},
		{title: "Drops", unit: qps, width: 8, about: "What the kernel dropped before BIND saw it.",
			targets: []target{
				{"UDP buffer full", perSecond("node_netstat_Udp_RcvbufErrors")},
				{"listen queue full", perSecond("node_netstat_TcpExt_ListenDrops")},
				{"interface", "sum" + perSecond("node_network_receive_drop_total")},
				{"backlog of a core, for the whole host", "sum" + perSecond("node_softnet_dropped_total")}}},
		{title: "Connection tracking, of its limit", unit: "percentunit", width: 8,
			about:   "Of the table that each one's packets pass, which for a pod is its node's. A full table drops packets. " + sampled,
			targets: []target{{"{{server}}", "max by (server) " + live("dnslab_server_conntrack_ratio")}}},
		{title: "Runnable tasks", unit: "short", width: 8, about: "More than there are cores means that something waits for one.",
			targets: []target{{"now", "node_procs_running"}, {"1-minute load", "node_load1"}}},
	},
}

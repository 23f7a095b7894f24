package main

import (
	"fmt"
	"io"
	"slices"
	"strings"

	"dnslab/internal/sizing"
	"dnslab/internal/unit"
)

func printSize(out io.Writer, a sizing.Answer) error {
	w, n, d := newTable(out), unit.Number, a.Demand
	fmt.Fprintf(w, "%s at %s QPS, with %s headroom, on cores of %q\n", a.Costs.Server, n(float64(d.QPS)), d.Headroom, a.Costs.CPU)
	printAssumptions(w, a)
	fmt.Fprintln(w)

	label := func(reasons []string) string {
		if len(reasons) > 0 {
			return " (modelled)"
		}
		return ""
	}
	fmt.Fprintf(w, "Cores\t%s%s\tprovide %s: %s busy, or %.0f%% of each; decided by the %s\n", rangeText(a.CPU.Range),
		label(a.CPU.Modelled), n(float64(a.CPU.Cores)), n(a.CPU.BusyCores), 100*a.CPU.Utilisation, a.CPU.DecidedBy)
	m := a.Memory
	fmt.Fprintf(w, "Memory\t%s MB%s\tprovide %s; in use are %s with no connection, up to %s for connections and %s "+
		"of cache\n",
		rangeText(m.Range), label(m.Modelled), n(m.MB), n(m.BaseMB), n(m.ProcessMB+m.KernelMB), n(m.CacheMB))
	if c := a.Connections; c.Open > 0 {
		fmt.Fprintf(w, "Connection limit\t%s\t%s\n", n(float64(c.Limit)),
			strings.TrimSuffix(n(float64(c.Open))+" clients; see "+c.Settings, "; see "))
		fmt.Fprintf(w, "Open files\t%s\tulimit -n, or systemd's LimitNOFILE\n", n(float64(c.OpenFiles)))
		if c.ReconnectSeconds != nil {
			fmt.Fprintf(w, "All reconnect in\t%s s (modelled)\twith the CPU that is spare at the peak\n", n(*c.ReconnectSeconds))
		}
	}
	verdict := map[bool]string{true: "within", false: "NOT within"}[a.Latency.Met]
	fmt.Fprintf(w, "p99\t%s%s\t%s the limit of %s, without the network\n", p99Text(a.Latency.P99MS), label(a.Latency.Modelled), verdict, d.P99)

	if l := a.LongerIdle; l != nil {
		fmt.Fprintf(w, "\nWith an idle timeout of %s the cores are %s. Set: %s\n",
			l.Timeout, rangeText(l.Cores), strings.Join(l.Settings, " and "))
	}

	fmt.Fprintln(w, "\nTransport\tQPS\tµs each\tCores\tCores for misses\tHandshakes/s\tµs "+
		"each\tCores\tClients\tConnected\tkB each\tMB")
	for _, p := range a.Parts {
		cells := slices.Repeat([]string{"-"}, 12)
		copy(cells, []string{string(p.Transport), n(p.QPS), n(p.QueryCPUUS), n(p.QueryCores), n(p.MissCores)})
		if p.HandshakesPerSecond > 0 {
			copy(cells[5:], []string{n(p.HandshakesPerSecond), n(a.Costs.Transports[p.Transport].Handshake.CPUUS),
				n(p.HandshakeCores)})
		}
		if p.Connections > 0 {
			copy(cells[8:], []string{n(p.Connections), n(p.OpenConnections), n(1000 * p.MemoryMB / p.Connections),
				n(p.MemoryMB)})
		}
		fmt.Fprintln(w, strings.Join(cells, "\t"))
	}
	list := func(heading string, sentences []string) {
		if len(sentences) > 0 {
			fmt.Fprintf(w, "\n%s\n  %s\n", heading, strings.Join(sentences, "\n  "))
		}
	}
	list("Modelled, because:", slices.Concat(a.CPU.Modelled, a.Memory.Modelled, a.Latency.Modelled))
	list("Keep in mind:", a.Warnings)
	if a.Confirmation != nil {
		printConfirmation(w, a.Confirmation)
	}
	return w.Flush()
}

// printAssumptions names the defaults that decide the answer, each with the way to change it.
func printAssumptions(w io.Writer, a sizing.Answer) {
	d := a.Demand
	if d.Misses > 0 {
		fmt.Fprintf(w, "%s of the queries miss the cache (--misses)\n", d.Misses)
	}
	if d.Connected() && d.Lifetime > 0 {
		fmt.Fprintf(w, "Each connection lasts %s at most (--lifetime)\n", d.Lifetime)
	}
	for _, p := range a.Parts {
		if p.Idle == nil {
			continue
		}
		whose := map[bool]string{true: "the stock", false: "an"}[p.Idle.Stock]
		fmt.Fprintf(w, "Over %s the server has %s idle timeout of %s (--idle-timeout): %s\n",
			p.Transport, whose, p.Idle.Timeout, p.Idle.Setting)
		if h := a.Costs.Transports[p.Transport].Handshake; p.HandshakesPerSecond > 0 && h.TLS != "" {
			kind := map[bool]string{true: "resumed", false: "full"}[h.Resumed]
			fmt.Fprintf(w, "Handshakes over %s are %s, with %q (the run's key and resume)\n", p.Transport, kind, h.TLS)
		}
	}
}

func rangeText(r sizing.Range) string {
	if r.Low == r.High {
		return unit.Number(float64(r.High))
	}
	return unit.Number(float64(r.Low)) + " to " + unit.Number(float64(r.High))
}

func printConfirmation(w io.Writer, c *sizing.Confirmation) {
	n := unit.Number
	var qps, handshakes, connections float64
	for _, f := range c.Flows {
		qps, handshakes, connections = qps+f.QPS, handshakes+f.HandshakesPerSecond, connections+f.Connections
	}
	fmt.Fprintf(w, "\nA mixed trial on one core, with %s%% of the demand and %s clients with connections\n",
		n(100*c.Scale), n(connections))
	if c.Speed > 1 {
		fmt.Fprintf(w, "Each asks %s times as often as a real one, with a lifetime and an idle timeout as much "+
			"shorter\n", n(c.Speed))
	}
	fmt.Fprintln(w, "\tPredicted\tMeasured")
	fmt.Fprintf(w, "QPS\t%s\t%s\n", n(qps), n(c.MeasuredQPS))
	fmt.Fprintf(w, "Handshakes/s\t%s\t%s\n", n(handshakes), n(c.MeasuredHandshakesPerSecond))
	fmt.Fprintf(w, "p99\t%s\t%s\n", p99Text(c.PredictedP99MS), p99Text(c.MeasuredP99MS))
	fmt.Fprintf(w, "Server CPU\t%.1f%%\t%.1f%% (trials: %.1f%% to %.1f%%)\n",
		100*c.PredictedCores, 100*c.MeasuredCores, 100*slices.Min(c.RoundsCores), 100*slices.Max(c.RoundsCores))
	fmt.Fprintf(w, "Memory\t%s MB\t%s MB\n", n(c.PredictedMB), n(c.MeasuredMB))
	fmt.Fprintf(w, "%s: the predicted CPU is %+.0f%% from the measured, and the memory %+.0f%%. The trial is in %s.\n",
		map[bool]string{true: "Confirmed", false: "Not confirmed"}[c.Confirmed], c.ErrorPercent,
		c.MemoryErrorPercent, c.Folder)
}

func p99Text(ms *float64) string {
	if ms == nil {
		return "among lost queries"
	}
	return unit.Number(*ms) + " ms"
}

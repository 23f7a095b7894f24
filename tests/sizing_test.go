//go:build e2e && benchmark

package tests

import (
	"strings"
	"testing"
)

// No mix is among the loads that the costs come from: each of those has one transport.
func TestBenchSizing(t *testing.T) {
	for _, name := range []string{"dnsdist", "knot-resolver", "bind-resolver"} {
		t.Run(name, func(t *testing.T) {
			o := bench(t, 0, "sizing", "--set", "server="+name)
			for _, demand := range []string{
				"--qps 100k --mix udp=60%,dot=30%,doh=10% --clients 100000",
				"--qps 20k --mix dot --clients 40000",
			} {
				a := confirm(t, o.dir, strings.Fields(demand)...)
				c := a.Confirmation
				t.Logf("RESULT %s, %s: %+v cores. The trial took %.3f of one, and the CPU was predicted %+.0f%% "+
					"from that",
					name, demand, a.CPU.Range, c.MeasuredCores, c.ErrorPercent)
				if !c.Confirmed {
					t.Errorf("%s: %q", demand, c.Problems)
				}
			}
		})
	}
}

// The trial has more connections than the costs come from, and they are busy. Memory needs no quiet machine.
func TestBenchSizingMemory(t *testing.T) {
	for name, transports := range map[string][]string{
		"dnsdist": {"dot", "doh"}, "unbound": {"dot", "doh"}, "bind-resolver": {"dot", "doh"},
		"knot-resolver": {"dot", "doh"},
		"knot":          {"dot", "doq"}, "haproxy": {"doh", "doh3"}, "bind": {"tcp", "dot"}, "coredns": {"tcp"},
		"node-local": {"tcp"},
	} {
		t.Run(name, func(t *testing.T) {
			list, mix := "["+strings.Join(transports, ",")+"]", transports[0]
			if len(transports) == 2 {
				mix = transports[0] + "=50%," + transports[1] + "=50%"
			}
			args := []string{"sizing", "--only", "query-*,handshake-*,idle-*"}
			for _, setting := range []string{
				"server=" + name, "transports=" + list, "connected=" + list, "key=ecdsa",
				"fast=[]", "rates=[1k]", "handshake_rate=100", "repeats=1", "duration=2s", "idle=[500,2000]",
			} {
				args = append(args, "--set", setting)
			}
			demand := "--qps 1k --clients 4000 --idle-timeout 30s --misses 0% --p99 2s --repeats 1 --mix " + mix
			c := confirm(t, bench(t, 0, args...).dir, strings.Fields(demand)...).Confirmation
			t.Logf("RESULT %s: predicted %.0f MB, measured %.0f: %+.0f%%", name, c.PredictedMB, c.MeasuredMB,
				c.MemoryErrorPercent)
			if c.MeasuredMB > 1.25*c.PredictedMB {
				t.Error("the server took more than the range allows")
			}
		})
	}
}

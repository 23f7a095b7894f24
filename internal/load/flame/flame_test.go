package flame

import (
	"encoding/json"
	"fmt"
	"math"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"dnslab/internal/load"
	"dnslab/internal/unit"
)

const second = unit.Duration(time.Second)

type counter struct{ started, intervals int }

func (c *counter) Started()               { c.started++ }
func (c *counter) Interval(load.Interval) { c.intervals++ }

// install puts a script that stands in for flame first on the PATH.
func install(t *testing.T, version, script string) {
	t.Helper()
	dir := t.TempDir()
	script = fmt.Sprintf("#!/bin/sh\n[ $1 = --version ] && echo %s && exit\n%s", version, script)
	if err := os.WriteFile(filepath.Join(dir, program), []byte(script), 0o755); err != nil {
		t.Fatal(err)
	}
	t.Setenv("PATH", dir+":"+os.Getenv("PATH"))
}

func TestRecordedRuns(t *testing.T) {
	for name, c := range map[string]struct {
		shape         load.Shape
		want, warning string
	}{
		"tcp": {load.Shape{Transport: load.TCP, Rate: 1000, Duration: 3 * second},
			"3000 sent, 3000 answered, 0 lost, 0 ignored, 30 connections, mean 51 ms", "new connection for every batch of 100"},
		// Flamethrower itself says that it received 330.
		"udp-late-answers": {load.Shape{Transport: load.UDP, Rate: 100, Connections: 10, Duration: 4 * second},
			"390 sent, 230 answered, 160 lost, 100 ignored, 10 connections, mean 0 ms", "100 late or unreadable"},
		// Its own mean is not a number.
		"udp-silent-second": {load.Shape{Transport: load.UDP, Rate: 200, Connections: 10, Duration: 4 * second},
			"780 sent, 451 answered, 329 lost, 0 ignored, 10 connections, mean 1 ms", "EDNS"},
		"udp-server-down": {load.Shape{Transport: load.UDP, Rate: 100, Connections: 10, Duration: 2 * second},
			"190 sent, 0 answered, 190 lost, 0 ignored, 10 connections, mean 0 ms", "EDNS"},
		"doh-get": {load.Shape{Transport: load.DoH, Duration: 3 * second},
			"10000 sent, 0 answered, 10000 lost, 88 ignored, 110 connections, mean 0 ms", "system's certificates"},
	} {
		t.Run(name, func(t *testing.T) {
			install(t, "Flamethrower 0.12.0", "cat testdata/"+name+".jsonl")
			var seen counter
			o, err := Engine{}.Run(t.Context(), load.Spec{Shape: c.shape, Server: "127.0.0.1:53"}, &seen)
			if err != nil {
				t.Fatal(err)
			}
			if d := o.Distortion(c.shape, load.Path{}); (d.Latency == "") != (c.shape.Transport == load.UDP) {
				t.Errorf("the flaws %+v give %+v", o.Flaws, d)
			}
			m := o.Measured
			got := fmt.Sprintf("%d sent, %d answered, %d lost, %d ignored, %d connections, mean %.0f ms",
				m.Sent, m.Answered, m.Lost, o.Ignored, o.Connections.Opened, math.Ceil(m.MeanLatencyMS))
			if got != c.want || len(m.Latency) > 0 || m.Rcodes["NOERROR"] != m.Answered {
				t.Errorf("got %s, want %s: %+v", got, c.want, m)
			}
			seconds := c.shape.Duration.Std().Seconds()
			if m.Seconds > seconds || m.Seconds < seconds-0.3 || len(o.Intervals) != int(seconds) || seen != (counter{1, int(seconds) + 1}) {
				t.Errorf("%v s in %d intervals; observed %+v", m.Seconds, len(o.Intervals), seen)
			}
			if !strings.Contains(strings.Join(o.Warnings, " "), c.warning) {
				t.Errorf("warnings %q, want %q", o.Warnings, c.warning)
			}
		})
	}
}

func TestFailuresAreErrors(t *testing.T) {
	for _, c := range []struct{ version, script, want string }{
		{"Flamethrower 0.11.0", "head -n 12 testdata/tcp.jsonl", "printed no totals"},
		{"Flamethrower 0.11.0", "echo '{\"runtime_s\":'", "reading Flamethrower's line"},
		{"Flamethrower 0.11.0", "echo 'generator error: unimplemented QTYPE: [DNSKEY]' >&2; exit 1", "[DNSKEY]; take that type out"},
		{"Flamethrower 0.10.2", "", "is version 0.10.2"},
		{"flamethrower 0.1.8", "", "is not Flamethrower"},
	} {
		install(t, c.version, c.script)
		spec := load.Spec{Shape: load.Shape{Transport: load.TCP, Duration: second}, Server: "127.0.0.1:53"}
		if _, err := (Engine{}).Run(t.Context(), spec, &counter{}); err == nil || !strings.Contains(err.Error(), c.want) {
			t.Errorf("got %v, want %q", err, c.want)
		}
	}
}

func TestShapesBecomeOptionsOrRefusals(t *testing.T) {
	for want, shape := range map[string]load.Shape{
		"-F inet6 -p 53 -P udp -f q -c 2 -q 40 -d 1 -l 4 -t 5 -v 0 -o /dev/stdout -Q 20000 [::1]": {Transport: load.UDP, Rate: 20000, Connections: 2, Warmup: second},

		"-c 10 -q 20 -d 1 ":       {Transport: load.TCP, Connections: 10, QueriesPerConnection: 20},
		"-c 200 -q 5 -d 1 ":       {Transport: load.TCP, Connections: 200, InFlight: 1000},
		"-c 40 -q 100 -d 1000 ":   {Transport: load.DoT, Rate: 4000},
		"-M POST [::1]/dns-query": {Transport: load.DoH},
		"needs a rate":            {Transport: load.UDP},
		"cannot cap":              {Transport: load.UDP, Rate: 10, InFlight: 5},
		"for each connection":     {Transport: load.UDP, Rate: 10, Connections: 20},
		"times a whole batch":     {Transport: load.TCP, Rate: 10, Connections: 200},
		"more than in_flight":     {Transport: load.TCP, Connections: 10, QueriesPerConnection: 20, InFlight: 100},
		"can send 100 queries":    {Transport: load.DoH, QueriesPerConnection: 101},
		"GET requests wrongly":    {Transport: load.DoH, Method: "GET"},
		"one thread":              {Transport: load.TCP, Threads: 2},
		"only whole seconds":      {Transport: load.TCP, Timeout: second / 2},
		"cannot hold connections": {Transport: load.TCP, HoldIdle: true},
		"does not speak doh3":     {Transport: load.DoH3},
	} {
		shape.Duration = 3 * second
		p, err := newPlan(shape)
		got := fmt.Sprint(err)
		if err == nil {
			argv, _ := p.commandLine(load.Spec{Server: "[::1]:53", Queries: "q"})
			got = strings.Join(argv, " ")
		}
		if !strings.Contains(got, want) {
			t.Errorf("got %s, want %s", got, want)
		}
	}
}

func TestAPathCannotChangeTheTarget(t *testing.T) {
	p := plan{Shape: load.Shape{Transport: load.DoH}}
	for _, path := range []string{"/a,b", "0/dns-query"} {
		if argv, err := p.commandLine(load.Spec{Server: "127.0.0.1:443", Path: path}); err == nil {
			t.Errorf("got %q", argv)
		}
	}
}

func TestTheOlderVersionGetsTimeForItsHandshake(t *testing.T) {
	for version, delay := range map[string]string{"0.11.0": "-d 250 ", "0.12.0": "-d 1 "} {
		install(t, "Flamethrower "+version, "cat testdata/tcp.jsonl")
		o, err := Engine{}.Run(t.Context(), load.Spec{Shape: load.Shape{Transport: load.DoT, Duration: 3 * second}, Server: "127.0.0.1:853"}, &counter{})
		if got := strings.Join(o.Command, " "); err != nil || !strings.Contains(got, delay) {
			t.Errorf("%s ran as %s (%v), want %s", version, got, err, delay)
		}
	}
}

func FuzzOutput(f *testing.F) {
	seeds, _ := filepath.Glob("testdata/*.jsonl")
	for _, seed := range seeds {
		text, err := os.ReadFile(seed)
		if err != nil {
			f.Fatal(err)
		}
		f.Add(string(text[:2000]))
	}
	f.Add(`{"trafgen_id":"1","period_s_count":9,"responses":{"NOERROR":9},"period_response_avg_ms":1e308}` + "\n" + `{"runtime_s":1}`)
	shape := load.Shape{Transport: load.UDP, Rate: 100, Warmup: second, Duration: 2 * second}.WithDefaults()
	f.Fuzz(func(t *testing.T, text string) {
		output := follow(plan{Shape: shape}, &counter{})
		for line := range strings.Lines(text) {
			output.line(line)
		}
		// Even a failed trial is stored, so its outcome must be one that JSON can hold.
		if _, err := json.Marshal(output.ledger.Close(3, output.ledger.Seen().Plus(output.pending))); err != nil {
			t.Fatal(err)
		}
	})
}

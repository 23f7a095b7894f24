//go:build linux

package service

import (
	"bytes"
	"context"
	"errors"
	"net"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/miekg/dns"

	"dnslab/internal/agent"
	"dnslab/internal/load"
	"dnslab/internal/load/loadtest"
	"dnslab/internal/unit"
	"dnslab/internal/x/await"
)

// connect serves an agent over a pipe. Its end closes the client, and waits for the agent to finish.
func connect(t *testing.T, dir string) (c *agent.Client, end func()) {
	ours, theirs := net.Pipe()
	served := make(chan struct{})
	go func() {
		defer close(served)
		if err := Serve(dir, theirs, theirs); err != nil {
			t.Error(err)
		}
	}()
	c = agent.NewClient("the test", ours)
	end = func() {
		c.Close()
		<-served
	}
	t.Cleanup(end)
	return c, end
}

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

// steady is 100 queries a second, from a list of three.
func steady(t *testing.T, server *loadtest.Server, transport load.Transport, length time.Duration) load.Spec {
	spec := server.Spec(load.Shape{Transport: transport, Rate: 100, Duration: unit.Duration(length)}.WithDefaults())
	spec.Engine, spec.Queries = "native", filepath.Join(t.TempDir(), "queries")
	must(t, os.WriteFile(spec.Queries, []byte("a.test A\nb.test A\nc.test AAAA\n"), 0o600))
	return spec
}

// onStart is an observer that is called when the load starts.
type onStart func()

func (f onStart) Started()             { f() }
func (onStart) Interval(load.Interval) {}

func TestPutReplacesAFileWithinTheFolder(t *testing.T) {
	dir := t.TempDir()
	c, _ := connect(t, dir)
	for _, want := range [][]byte{bytes.Repeat([]byte("several chunks"), 40_000), []byte("short")} {
		must(t, c.Put(t.Context(), "../folder/file", bytes.NewReader(want)))
		if got, err := c.Get(t.Context(), "file://"+dir+"/folder/file"); err != nil || !bytes.Equal(got, want) {
			t.Errorf("put %d bytes and got %d: %v", len(want), len(got), err)
		}
	}
}

func awaitStatus(t *testing.T, c *agent.Client, exit, logged string) {
	t.Helper()
	must(t, await.Until(t.Context(), "the status "+exit, 20*time.Second, func(ctx context.Context) error {
		status, err := c.Status(ctx)
		if err == nil && (status.Exit != exit || !slices.Contains(status.Log, logged)) {
			return errors.New(status.Exit + ": " + strings.Join(status.Log, ", "))
		}
		return err
	}))
}

func TestStatusSaysHowAServerEnded(t *testing.T) {
	c, _ := connect(t, t.TempDir())
	for script, exit := range map[string]string{"exit 3": "exit status 3", "kill -STOP $$": agent.Frozen} {
		server := agent.Process{Command: []string{"sh", "-c", "echo $WORD; " + script}, Env: []string{"WORD=up"}}
		must(t, c.Start(t.Context(), server))
		awaitStatus(t, c, exit, "up")
		_, err := c.Probe(t.Context(), agent.Probe{Alive: true})
		if err == nil || !strings.Contains(err.Error(), "no longer runs") {
			t.Errorf("after %q a probe gave: %v", script, err)
		}
	}
	must(t, c.Stop(t.Context()))
}

func TestAServerOutlivesItsAgent(t *testing.T) {
	dir := t.TempDir()
	first, end := connect(t, dir)
	must(t, first.Start(t.Context(), agent.Process{Command: []string{"sh", "-c", "echo up; sleep 60"}}))
	end()
	second, _ := connect(t, dir)
	awaitStatus(t, second, "", "up")
	must(t, second.Stop(t.Context()))
	awaitStatus(t, second, "not running", "up")
}

func TestAskOverEachTransport(t *testing.T) {
	server := loadtest.Start(t, loadtest.Options{Fault: func(loadtest.Query) loadtest.Fault {
		return loadtest.Fault{Rcode: dns.RcodeRefused}
	}})
	c, _ := connect(t, t.TempDir())
	for _, transport := range []load.Transport{load.UDP, load.TCP, load.DoT, load.DoH} {
		q := agent.Question{Server: server.Addr(transport), Transport: transport, CAFile: server.CAFile,
			ServerName: loadtest.ServerName, Name: "a.test", Type: dns.TypeA, Timeout: 20 * time.Second}
		reply, err := c.Ask(t.Context(), q)
		if err != nil || reply.Rcode != dns.RcodeRefused || server.Seen().ByTransport[transport] != 1 {
			t.Errorf("%s: %+v, %v", transport, reply, err)
		}
		q.ServerName = "other.test"
		if _, err := c.Ask(t.Context(), q); (err != nil) != transport.Encrypted() {
			t.Errorf("%s, expecting another name: %v", transport, err)
		}
	}
}

func TestPrimeAsksEachQuestionOnce(t *testing.T) {
	server := loadtest.Start(t, loadtest.Options{Fault: func(q loadtest.Query) loadtest.Fault {
		return loadtest.Fault{Truncate: q.Question[0].Qtype == dns.TypeAAAA}
	}})
	c, _ := connect(t, t.TempDir())
	share, err := c.Prime(t.Context(), steady(t, server, load.UDP, time.Second))
	if err != nil || share != 1.0/3 {
		t.Errorf("%v were truncated: %v", share, err)
	}
	if seen := server.Seen(); seen.Queries != 3 {
		t.Errorf("the server saw %+v", seen)
	}
}

func TestAnAgentRunsOneLoadAtATime(t *testing.T) {
	server := loadtest.Start(t, loadtest.Options{})
	c, _ := connect(t, t.TempDir())
	spec := steady(t, server, load.UDP, 300*time.Millisecond)
	var sent int64
	for range 2 {
		outcome, err := c.Run(t.Context(), spec, onStart(func() {}))
		must(t, err)
		sent += outcome.Total.Sent
	}
	if seen := server.Seen().Queries; sent == 0 || int64(seen) != sent {
		t.Errorf("%d were sent, and %d seen", sent, seen)
	}
	var secondErr error
	_, _ = c.Run(t.Context(), spec, onStart(func() { _, secondErr = c.Run(t.Context(), spec, onStart(func() {})) }))
	if secondErr == nil || !strings.Contains(secondErr.Error(), "already running") {
		t.Errorf("a second load gave: %v", secondErr)
	}
}

func TestALoadEndsWithItsClient(t *testing.T) {
	server := loadtest.Start(t, loadtest.Options{})
	c, end := connect(t, t.TempDir())
	if _, err := c.Run(t.Context(), steady(t, server, load.TCP, time.Hour), onStart(end)); err == nil {
		t.Error("the load was reported as whole")
	}
	must(t, await.Until(t.Context(), "its connection to close", 20*time.Second, func(context.Context) error {
		if server.Seen().Open > 0 {
			return errors.New("it is open")
		}
		return nil
	}))
}

func TestABlowIsUndoneWhenTheClientGoes(t *testing.T) {
	for signal, exit := range map[string]string{"SIGSTOP": agent.Frozen, "SIGKILL": "not running", "SIGTERM": "not running"} {
		dir := t.TempDir()
		first, end := connect(t, dir)
		second, _ := connect(t, dir)
		must(t, first.Start(t.Context(), agent.Process{Command: []string{"sh", "-c", "echo up; exec sleep 60"}}))
		awaitStatus(t, second, "", "up")
		go func() { _, _ = first.Strike(t.Context(), agent.Blow{Signal: signal, For: time.Hour}) }()
		awaitStatus(t, second, exit, "up")
		_, err := first.Probe(t.Context(), agent.Probe{Alive: true})
		must(t, err)
		end()
		awaitStatus(t, second, "", "up")
		must(t, second.Stop(t.Context()))
	}
}

func TestOnlyAScheduledFreezeIsExcused(t *testing.T) {
	c, _ := connect(t, t.TempDir())
	must(t, c.Start(t.Context(), agent.Process{Command: []string{"sh", "-c", "trap 'kill -STOP $$' USR1; echo up; while sleep 0.01; do :; done"}}))
	awaitStatus(t, c, "", "up")
	freeze := agent.Blow{Signal: "SIGSTOP", For: 200 * time.Millisecond}
	span, err := c.Strike(t.Context(), freeze)
	if must(t, err); span.To.Sub(span.From) < freeze.For {
		t.Errorf("%+v", span)
	}
	awaitStatus(t, c, "", "up")
	_, err = c.Strike(t.Context(), agent.Blow{Signal: "SIGUSR1"})
	must(t, err)
	awaitStatus(t, c, agent.Frozen, "up")
	if _, err := c.Strike(t.Context(), freeze); err == nil {
		t.Error("a frozen server was struck, and so would have gone on unnoticed")
	}
	must(t, c.Stop(t.Context()))
}

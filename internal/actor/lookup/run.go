package lookup

import (
	"bufio"
	"cmp"
	"context"
	"encoding/json"
	"fmt"
	"io"
	"math"
	"os"
	"os/exec"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/HdrHistogram/hdrhistogram-go"

	"dnslab/internal/actor"
	"dnslab/internal/load"
	"dnslab/internal/record/acted"
	"dnslab/internal/x/await"
)

// application answers each name on its input with a line: empty, or getaddrinfo's error. The agent
// is static and has no C library, and Go's own resolver takes no RES_OPTIONS. Every Debian image has
// Perl. Without AI_ADDRCONFIG both families are asked for, though the pod has no IPv6 address. The
// first call loads the library's configuration, and is answered from /etc/hosts.
var application = []string{"perl", "-MSocket=getaddrinfo,SOCK_STREAM", "-e", `
	$| = 1;
	sub find { my ($error) = getaddrinfo($_[0], "", {socktype => SOCK_STREAM}); print "$error\n" }
	find("localhost");
	while (<STDIN>) { chomp; find($_) }`}

// patience lets the last look-ups outlast the C library's two attempts of 5 s.
const patience = 12 * time.Second

// Run implements actor.Actor.
func (Actor) Run(ctx context.Context, spec actor.Spec) (json.RawMessage, error) {
	conf, err := os.ReadFile("/etc/resolv.conf")
	if err != nil {
		return nil, fmt.Errorf("reading the pod's resolver settings: %w", err)
	}
	r, err := run(ctx, spec, string(conf), application)
	if err != nil {
		return nil, err
	}
	return json.Marshal(r)
}

func run(ctx context.Context, spec actor.Spec, resolvConf string, program []string) (r acted.Lookups, err error) {
	var s Settings
	if err := json.Unmarshal(spec.Settings, &s); err != nil {
		return r, fmt.Errorf("reading the look-ups' settings: %w", err)
	}
	conf := map[string][]string{}
	for line := range strings.Lines(resolvConf) {
		if words := strings.Fields(line); len(words) > 0 {
			conf[words[0]] = append(conf[words[0]], words[1:]...)
		}
	}
	if !slices.Equal(conf["nameserver"], []string{spec.Address}) {
		return r, fmt.Errorf("the pod's resolv.conf names %v, and the server under test is %s: set load.target to coredns or node-local", conf["nameserver"], spec.Address)
	}
	r.Search, r.Options = append(conf["search"], s.Search...), conf["options"]
	if s.Ndots != nil {
		r.Options = append(slices.DeleteFunc(r.Options, func(o string) bool { return strings.HasPrefix(o, "ndots:") }), fmt.Sprint("ndots:", *s.Ndots))
	}

	limited, cancel := context.WithTimeout(ctx, spec.Duration+patience)
	defer cancel()
	free := make(chan *client, s.Processes)
	for range s.Processes {
		// These override the file, as a pod's dnsConfig would: see resolv.conf(5).
		c, err := start(limited, program, "LOCALDOMAIN="+strings.Join(r.Search, " "), "RES_OPTIONS="+strings.Join(r.Options, " "))
		if err != nil {
			return r, fmt.Errorf("starting %s, which calls getaddrinfo: %w", program[0], err)
		}
		defer c.stop()
		free <- c
	}
	pace(limited, &r, s, spec, free)
	return r, ctx.Err()
}

// pace is an open loop: a look-up that is held up for want of a free client counts from when it was due.
func pace(ctx context.Context, r *acted.Lookups, s Settings, spec actor.Spec, free chan *client) {
	r.Seconds = spec.Duration.Seconds()
	r.Intended = int64(math.Ceil(float64(s.Rate) * r.Seconds))
	latencies := hdrhistogram.New(1, time.Hour.Microseconds(), 2)
	var asking sync.WaitGroup
	var recording sync.Mutex
	begin := time.Now()
	var heldUntil time.Time
	for i := range r.Intended {
		due := begin.Add(time.Duration(float64(i) / float64(s.Rate) * float64(time.Second)))
		await.Event(ctx, time.After(time.Until(due)))
		held := len(free) == 0
		c := <-free
		if held {
			heldUntil = time.Now()
		}
		if ctx.Err() != nil || heldUntil.Sub(begin) > spec.Duration {
			break
		}
		// A timer's own lateness is not the resolver's.
		waited := max(0, heldUntil.Sub(due))
		asking.Go(func() {
			asked := time.Now()
			failure := c.find(s.name(spec, i))
			took := waited + time.Since(asked)
			free <- c
			recording.Lock()
			defer recording.Unlock()
			if failure != "" {
				r.Failed, r.Failure = r.Failed+1, cmp.Or(r.Failure, failure)
			} else {
				_ = latencies.RecordValue(min(took, time.Hour).Microseconds()) // It fails only out of range.
			}
		})
	}
	asking.Wait()
	for _, bar := range latencies.Distribution() {
		if bar.Count > 0 {
			r.Latency = append(r.Latency, load.Bucket{LowUS: bar.From, HighUS: bar.To, Count: bar.Count})
		}
	}
}

// name has the seed in a made-up name, so that no cache holds it from an earlier trial.
func (s Settings) name(spec actor.Spec, i int64) string {
	if s.Names > 0 {
		i %= int64(s.Names)
	}
	name := cmp.Or(s.Name, fmt.Sprintf("n%x-%d.w.%s", spec.Seed, i, spec.Origin))
	if s.TrailingDot {
		name += "."
	}
	return name
}

// client is one running application.
type client struct {
	cmd     *exec.Cmd
	names   io.Writer
	answers *bufio.Scanner
}

func start(ctx context.Context, program []string, env ...string) (*client, error) {
	c := &client{cmd: exec.CommandContext(ctx, program[0], program[1:]...)}
	var said strings.Builder
	c.cmd.Env, c.cmd.Stderr = append(os.Environ(), env...), &said
	var err error
	if c.names, err = c.cmd.StdinPipe(); err != nil {
		return nil, err
	}
	answers, err := c.cmd.StdoutPipe()
	if err == nil {
		err = c.cmd.Start()
	}
	if err != nil {
		return nil, err
	}
	if c.answers = bufio.NewScanner(answers); !c.answers.Scan() {
		c.stop()
		return nil, fmt.Errorf("it ended, and said %q", said.String())
	}
	return c, nil
}

// find returns why a name has no address, or nothing.
func (c *client) find(name string) string {
	if _, err := fmt.Fprintln(c.names, name); err != nil || !c.answers.Scan() {
		return "no answer came"
	}
	return c.answers.Text()
}

func (c *client) stop() {
	_ = c.cmd.Process.Kill()
	_ = c.cmd.Wait() // It was killed.
}

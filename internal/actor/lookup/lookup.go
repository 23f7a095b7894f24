// Package lookup is the actor that looks names up as an application in a pod does: with the C
// library's getaddrinfo, which follows the pod's search path and asks for A and AAAA.
package lookup

import (
	"bufio"
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"math"
	"os"
	"os/exec"
	"regexp"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/HdrHistogram/hdrhistogram-go"

	"dnslab/internal/actor"
	"dnslab/internal/load"
	"dnslab/internal/record/acted"
	"dnslab/internal/unit"
	"dnslab/internal/x/await"
)

// Actor implements actor.Actor.
type Actor struct{}

// Settings are the keys under actors.lookup in a study.
type Settings struct {
	Rate        unit.Rate `json:"rate" jsonschema_description:"Look-ups a second."`
	Processes   int       `json:"processes" jsonschema:"minimum=1,maximum=256" jsonschema_description:"Processes that share the look-ups. Each makes one at a time."`
	Name        string    `json:"name,omitempty" jsonschema_description:"The name to look up, as an application writes it. Default: made-up names outside the cluster, with three dots."`
	Names       int       `json:"names,omitempty" jsonschema:"minimum=1" jsonschema_description:"How many made-up names to go round. Default: each is new."`
	TrailingDot bool      `json:"trailing_dot,omitempty" jsonschema_description:"End each name with a dot, which skips the search path."`
	Ndots       *int      `json:"ndots,omitempty" jsonschema:"minimum=0,maximum=15" jsonschema_description:"A name with fewer dots goes through the search path first. Default: the pod's own, which is 5."`
	Search      []string  `json:"search,omitempty" jsonschema_description:"Domains after the cluster's three in the search path, as a node hands its own down."`
}

// Settings implements actor.Actor.
func (Actor) Settings() any { return &Settings{Rate: 200, Processes: 8} }

// Pod implements actor.Actor.
func (Actor) Pod() string { return actor.ApplicationPod }

// maxRate keeps the node's connection tracking table from filling: each name that is tried has a socket of its own.
const maxRate = 5000

var hostName = regexp.MustCompile(`^([\w-]{1,63}\.)*[\w-]{1,63}$`)

// Validate refuses settings that cannot be run.
func (s *Settings) Validate() error {
	if s.Rate < 1 || s.Rate > maxRate {
		return fmt.Errorf("rate is %s: give from 1 to %d look-ups a second, or use a load", s.Rate, maxRate)
	}
	if s.Name != "" && s.Names > 0 {
		return errors.New("name and names each choose what is looked up: remove one")
	}
	if s.Name != "" && (!hostName.MatchString(s.Name) || len(s.Name) > 253) {
		return fmt.Errorf("name is %q: give a host name, as in kubernetes.default, and for a final dot set trailing_dot", s.Name)
	}
	for _, domain := range s.Search {
		if !hostName.MatchString(domain) || len(domain) > 253 {
			return fmt.Errorf("search has %q: give a domain with no final dot, as in corp.dnslab.test", domain)
		}
	}
	return nil
}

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

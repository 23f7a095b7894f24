// Package verify is the actor that measures how many signatures one core verifies in a second, with
// the OpenSSL that BIND and Unbound link.
package verify

import (
	"bufio"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"math"
	"os/exec"
	"slices"
	"strconv"
	"strings"
	"syscall"
	"time"

	"dnslab/internal/actor"
	"dnslab/internal/unit"
	"dnslab/internal/x/command"
)

// Name is the actor's name in a study, and Metric that of its figure.
const (
	Name   = "verify"
	Metric = "core_verifications_per_second"
)

// Algorithm is a DNSSEC signature algorithm.
type Algorithm struct {
	// Name is as in a study, and OpenSSL as "openssl speed" wants it.
	Name, Title, OpenSSL string
}

// Algorithms lists those that the miniature Internet signs with.
var Algorithms = []Algorithm{
	{"rsa1024", "RSA-1024", "rsa1024"}, {"rsa2048", "RSA-2048", "rsa2048"},
	{"p256", "P-256", "ecdsap256"}, {"p384", "P-384", "ecdsap384"},
	{"ed25519", "Ed25519", "ed25519"}, {"ed448", "Ed448", "ed448"},
}

// Named finds an algorithm by its name or title, in any letter case.
func Named(name string) (Algorithm, error) {
	var names []string
	for _, a := range Algorithms {
		if slices.Contains([]string{a.Name, strings.ToLower(a.Title), a.OpenSSL}, strings.ToLower(name)) {
			return a, nil
		}
		names = append(names, a.Name)
	}
	return Algorithm{}, fmt.Errorf("the algorithm %q is unknown: choose from %s", name, strings.Join(names, ", "))
}

// Settings are the keys under actors.verify.
type Settings struct {
	Algorithm string `json:"algorithm" jsonschema:"enum=rsa1024,enum=rsa2048,enum=p256,enum=p384,enum=ed25519,enum=ed448" jsonschema_description:"The signature algorithm to verify."`
}

// Record is what a trial stores.
type Record struct {
	Algorithm string `json:"algorithm"`
	// Library is OpenSSL's name and version.
	Library       string  `json:"library"`
	Verifications float64 `json:"verifications"`
	// CPUSeconds is user time, so other work on the core does not count.
	CPUSeconds float64 `json:"cpu_seconds"`
}

// PerSecond is the speed of one core.
func (r Record) PerSecond() float64 { return r.Verifications / r.CPUSeconds }

// leastCPUSeconds is ten ticks of the clock that OpenSSL reads.
const leastCPUSeconds = 0.1

// Decode reads a stored record, or says why it gives no speed.
func Decode(stored json.RawMessage) (r Record, err error) {
	if err := json.Unmarshal(stored, &r); err != nil {
		return r, fmt.Errorf("reading the benchmark's record: %w", err)
	}
	if r.CPUSeconds < leastCPUSeconds || r.Verifications <= 0 {
		return r, fmt.Errorf("the benchmark got only %g s of CPU time, too little to time: lengthen it, or free the server's core", r.CPUSeconds)
	}
	return r, nil
}

// Actor implements actor.Actor.
type Actor struct{}

// Settings implements actor.Actor.
func (Actor) Settings() any { return &Settings{Algorithm: "p256"} }

// Pod implements actor.Actor. It runs beside the resolver, which has the library.
func (Actor) Pod() string { return "" }

// Metrics implements actor.Actor.
func (Actor) Metrics() []unit.Metric {
	return []unit.Metric{{Name: Metric, Label: "Speed of one core", Unit: "verifications/s", HigherIsBetter: true}}
}

// Values implements actor.Actor.
func (Actor) Values(stored actor.Record) (map[string]float64, error) {
	r, err := Decode(stored.Own)
	if err != nil {
		return nil, err
	}
	return map[string]float64{Metric: r.PerSecond()}, nil
}

// Run implements actor.Actor.
func (Actor) Run(ctx context.Context, spec actor.Spec) (json.RawMessage, error) {
	var s Settings
	if err := json.Unmarshal(spec.Settings, &s); err != nil {
		return nil, fmt.Errorf("reading the benchmark's settings: %w", err)
	}
	algorithm, err := Named(s.Algorithm)
	if err != nil {
		return nil, err
	}
	seconds := max(1, int(math.Round(spec.Duration.Seconds())))
	ctx, cancel := context.WithTimeout(ctx, time.Duration(2*seconds+30)*time.Second)
	defer cancel()
	version, err := command.Run(ctx, "openssl", "version")
	if err != nil {
		return nil, fmt.Errorf("%w: set load.target to unbound or bind-resolver, whose image has OpenSSL", err)
	}
	r, err := speed(ctx, algorithm, seconds)
	if err != nil {
		return nil, fmt.Errorf("timing %s with openssl speed: %w", algorithm.Title, err)
	}
	// The program may be of another version than the library: "OpenSSL 3.5.1 DATE (Library: OpenSSL 3.5.2 DATE)".
	words := strings.Fields(version[strings.LastIndex(version, ":")+1:])
	r.Algorithm, r.Library = algorithm.Name, strings.Join(words[:min(2, len(words))], " ")
	return json.Marshal(r)
}

// speed runs only the verifying stage of "openssl speed", which has no option for that: it signs for
// as long first, and for RSA goes on through eight more stages.
func speed(ctx context.Context, a Algorithm, seconds int) (Record, error) {
	cmd := exec.CommandContext(ctx, "openssl", "speed", "-mr", "-seconds", strconv.Itoa(seconds), a.OpenSSL)
	progress, err := cmd.StderrPipe()
	if err == nil {
		err = cmd.Start()
	}
	if err != nil {
		return Record{}, err
	}
	r, err := follow(progress, func() {
		// A stage ends at its alarm, which is set just after the stage is announced.
		time.Sleep(30 * time.Millisecond)
		_ = cmd.Process.Signal(syscall.SIGALRM) // At worst the signing takes its full time.
	})
	_ = cmd.Process.Kill()
	_ = cmd.Wait() // It was killed.
	if ctx.Err() != nil {
		return Record{}, ctx.Err()
	}
	return r, err
}

// follow reads progress up to the result of verifying. A stage is announced as "+DTP:256:verify:ecdsa:1",
// and ends with "+R8:COUNT:256:SECONDS", whose other fields differ between algorithms and versions.
func follow(progress io.Reader, skipStage func()) (r Record, err error) {
	var said []string
	verifying := false
	for lines := bufio.NewScanner(progress); lines.Scan(); {
		line := lines.Text()
		switch fields := strings.Split(line, ":"); {
		case fields[0] == "+DTP":
			// Before version 3.2, RSA's verifying is only called "public".
			if verifying = strings.Contains(line, "verify") || strings.Contains(line, ":public:rsa:"); !verifying {
				skipStage()
			}
		case verifying && strings.HasPrefix(line, "+R") && len(fields) >= 4:
			var countErr error
			r.Verifications, countErr = strconv.ParseFloat(fields[1], 64)
			r.CPUSeconds, err = strconv.ParseFloat(fields[len(fields)-1], 64)
			return r, errors.Join(countErr, err)
		case strings.Contains(line, "failure"):
			// A stage that fails still prints a result.
			return r, fmt.Errorf("it says %q", line)
		case !strings.HasPrefix(line, "+"):
			said = append(said, line)
		}
	}
	return r, fmt.Errorf("it ended without verifying, and said %q", strings.Join(said, "; "))
}

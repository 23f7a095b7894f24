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
	"strconv"
	"strings"
	"syscall"
	"time"

	"dnslab/internal/actor"
	"dnslab/internal/record/acted"
	"dnslab/internal/x/command"
)

// Settings are the keys under actors.verify.
type Settings struct {
	Algorithm string `json:"algorithm" jsonschema:"enum=rsa1024,enum=rsa2048,enum=p256,enum=p384,enum=ed25519,enum=ed448" jsonschema_description:"The signature algorithm to verify."`
}

// Actor implements actor.Actor.
type Actor struct{}

// Settings implements actor.Actor.
func (Actor) Settings() any { return &Settings{Algorithm: "p256"} }

// Pod implements actor.Actor. It runs beside the resolver, which has the library.
func (Actor) Pod() string { return "" }

// Run implements actor.Actor.
func (Actor) Run(ctx context.Context, spec actor.Spec) (json.RawMessage, error) {
	var s Settings
	if err := json.Unmarshal(spec.Settings, &s); err != nil {
		return nil, fmt.Errorf("reading the benchmark's settings: %w", err)
	}
	algorithm, err := acted.AlgorithmNamed(s.Algorithm)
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

// speed runs only the verifying step of "openssl speed", which has no option for that: it signs for
// as long first, and for RSA goes on through eight more steps.
func speed(ctx context.Context, a acted.Algorithm, seconds int) (acted.Benchmark, error) {
	cmd := exec.CommandContext(ctx, "openssl", "speed", "-mr", "-seconds", strconv.Itoa(seconds), a.OpenSSL)
	progress, err := cmd.StderrPipe()
	if err == nil {
		err = cmd.Start()
	}
	if err != nil {
		return acted.Benchmark{}, err
	}
	r, err := follow(progress, func() {
		// A step ends at its alarm, which is set just after the step is announced.
		time.Sleep(30 * time.Millisecond)
		_ = cmd.Process.Signal(syscall.SIGALRM) // At worst the signing takes its full time.
	})
	_ = cmd.Process.Kill()
	_ = cmd.Wait() // It was killed.
	if ctx.Err() != nil {
		return acted.Benchmark{}, ctx.Err()
	}
	return r, err
}

// follow reads progress up to the result of verifying. A step is announced as "+DTP:256:verify:ecdsa:1",
// and ends with "+R8:COUNT:256:SECONDS", whose other fields differ between algorithms and versions.
func follow(progress io.Reader, skipStep func()) (r acted.Benchmark, err error) {
	var said []string
	verifying := false
	for lines := bufio.NewScanner(progress); lines.Scan(); {
		line := lines.Text()
		switch fields := strings.Split(line, ":"); {
		case fields[0] == "+DTP":
			// Before version 3.2, RSA's verifying is only called "public".
			if verifying = strings.Contains(line, "verify") || strings.Contains(line, ":public:rsa:"); !verifying {
				skipStep()
			}
		case verifying && strings.HasPrefix(line, "+R") && len(fields) >= 4:
			var countErr error
			r.Verifications, countErr = strconv.ParseFloat(fields[1], 64)
			r.CPUSeconds, err = strconv.ParseFloat(fields[len(fields)-1], 64)
			return r, errors.Join(countErr, err)
		case strings.Contains(line, "failure"):
			// A step that fails still prints a result.
			return r, fmt.Errorf("it says %q", line)
		case !strings.HasPrefix(line, "+"):
			said = append(said, line)
		}
	}
	return r, fmt.Errorf("it ended without verifying, and said %q", strings.Join(said, "; "))
}

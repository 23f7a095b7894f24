package server

import (
	"context"
	"errors"
	"fmt"
	"regexp"
	"slices"
	"strings"

	"dnslab/internal/agent"
)

// ErrZone means that a server has given up on a zone.
var ErrZone = errors.New("a zone did not load")

// Zones tells whether a server has loaded its zones and policy zones. Most servers start and answer
// without them, and a policy that is missing would seem to cost nothing.
type Zones struct {
	// Failure matches a line of its log that says that one did not load.
	Failure *regexp.Regexp
	// Pending names those that it does not yet serve in full. It is nil for a server that loads them
	// all before it answers.
	Pending func(ctx context.Context, get Get, log string) ([]string, error)
}

// Check returns nil once every zone is served, and ErrZone if waiting is of no use. Errors quote the log.
func (z Zones) Check(ctx context.Context, get Get) error {
	if z.Failure == nil {
		return nil
	}
	data, err := get(ctx, "file://"+agent.Log)
	if err != nil {
		return err
	}
	log := string(data)
	lines := strings.Split(log, "\n")
	if i := slices.IndexFunc(lines, z.Failure.MatchString); i >= 0 {
		// The lines before it give the cause.
		return fmt.Errorf("%w:%s\n    %s", ErrZone, quote(lines[:i], complaint.MatchString), lines[i])
	}
	if z.Pending == nil {
		return nil
	}
	pending, err := z.Pending(ctx, get, log)
	if err != nil || len(pending) == 0 {
		return err
	}
	pending = pending[:min(len(pending), mostQuoted)]
	said := quote(lines, func(line string) bool {
		return slices.ContainsFunc(pending, func(name string) bool { return strings.Contains(line, name) })
	})
	return fmt.Errorf("it has not loaded %s%s", strings.Join(pending, ", "), said)
}

const mostQuoted = 8

// complaint passes over the compiler's flags, such as -Werror, which BIND logs as it starts.
var complaint = regexp.MustCompile(`(?i)(^|[^\w-])(error|warning)`)

// quote indents the last of the lines that are wanted.
func quote(lines []string, wanted func(string) bool) string {
	var quoted []string
	for _, line := range lines {
		if wanted(line) {
			quoted = append(quoted, "\n    "+line)
		}
	}
	return strings.Join(quoted[max(0, len(quoted)-mostQuoted):], "")
}

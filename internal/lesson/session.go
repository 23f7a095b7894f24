package lesson

import (
	"bytes"
	"context"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"time"

	"github.com/miekg/dns"
	"github.com/samber/lo"

	"dnslab/internal/agent"
	"dnslab/internal/bench"
	"dnslab/internal/lab"
	"dnslab/internal/lesson/shell"
	"dnslab/internal/load"
	"dnslab/internal/plan"
	"dnslab/internal/record"
	"dnslab/internal/server"
	"dnslab/internal/trial"
)

// Session is the real Lab, for one lesson.
type Session struct {
	// Bench has been rehearsed, with the lesson's Played plan alone.
	Bench *bench.Bench
	Link  *lab.Link
}

func (s *Session) set(ctx context.Context, id string) (*trial.Setup, error) {
	p := s.Bench.Run.Plans[0]
	scenario, _ := p.Scenario(id)
	up, err := s.Bench.Series.SetUp(ctx, s.Bench.Job(p.Study, scenario))
	if err != nil {
		return nil, fmt.Errorf("setting up the scenario %s: %w", id, err)
	}
	return up, nil
}

// Skips implements Lab.
func (s *Session) Skips(scenario string) string {
	skip, _ := lo.Find(s.Bench.Run.Skipped, func(skip record.Skip) bool { return skip.ID == scenario })
	return skip.Reason
}

// Setup implements Lab.
func (s *Session) Setup(ctx context.Context, scenario string) (Setup, error) {
	up, err := s.set(ctx, scenario)
	if err != nil {
		return Setup{}, err
	}
	configs := lo.Associate(up.Servers, func(r server.Running) (string, server.Config) { return r.Kind.Name, r.Config })
	return Setup{configs, up.Load}, nil
}

// Measure implements Lab. Lessons have a root of their own, so that results/latest stays the user's last study.
func (s *Session) Measure(ctx context.Context, scenario string, each func(load.Interval)) (t record.Trial, err error) {
	if s.Bench.Dir == "" {
		if s.Bench.Dir, err = record.NewFolder(filepath.Join(record.Root, "lessons"), s.Bench.Run.Started); err != nil {
			return t, err
		}
		if err := record.PointLatest(filepath.Dir(s.Bench.Dir), s.Bench.Dir); err != nil {
			return t, err
		}
	}
	s.Bench.Series.OnInterval = each
	return s.Bench.Once(ctx, plan.Slot{Scenario: scenario, Round: 1})
}

// Records implements Lab.
func (s *Session) Records() string { return s.Bench.Dir }

// Tap implements Lab.
func (s *Session) Tap(ctx context.Context, id string) (agent.Wire, string, error) {
	up, err := s.set(ctx, id)
	if err != nil {
		return agent.Wire{}, "", err
	}
	name, _, _ := bytes.Cut(up.Zone.Queries, []byte(" "))
	question := up.Endpoint.Question(up.Load.Transport, string(name), dns.TypeA)
	question.Timeout = 5 * time.Second
	wire, err := up.Generators[0].Tap(ctx, question)
	return wire, string(name), err
}

// Room sets a scenario's servers up, and returns what a shell knows of them.
func (s *Session) Room(ctx context.Context, id string) (*shell.Room, error) {
	up, err := s.set(ctx, id)
	if err != nil {
		return nil, err
	}
	return shell.Furnish(ctx, s.Link.Pods, up.Zone, up.Servers...)
}

// Command implements Lab.
func (s *Session) Command(ctx context.Context, scenario, command string) (string, error) {
	room, err := s.Room(ctx, scenario)
	if err != nil {
		return "", err
	}
	return shell.Output(ctx, s.Link.Pods, strings.Fields(os.Expand(command, room.Value)))
}

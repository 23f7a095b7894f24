package lesson

import (
	"bytes"
	"context"
	"os"
	"path/filepath"
	"strings"
	"time"

	"github.com/miekg/dns"

	"dnslab/internal/agent"
	"dnslab/internal/catalog"
	"dnslab/internal/lesson/shell"
	"dnslab/internal/load"
	"dnslab/internal/plan"
	"dnslab/internal/record"
	"dnslab/internal/run"
)

// Session is the real Lab, for one lesson.
type Session struct {
	// Bench has been prepared, with the lesson's Played plan alone.
	Bench *run.Bench
	dir   string
}

func (s *Session) plan() *plan.Plan { return &s.Bench.Run.Plans[0] }

func (s *Session) set(ctx context.Context, id string) (run.Scene, error) {
	scenario, _ := s.plan().Scenario(id)
	return s.Bench.Set(ctx, s.plan(), scenario)
}

// Skips implements Lab.
func (s *Session) Skips(scenario string) string {
	for _, skip := range s.Bench.Run.Skipped {
		if skip.ID == scenario {
			return skip.Reason
		}
	}
	return ""
}

// Setup implements Lab.
func (s *Session) Setup(ctx context.Context, scenario string) (Setup, error) {
	scene, err := s.set(ctx, scenario)
	return Setup{scene.Servers, scene.Load}, err
}

// Measure implements Lab. Lessons have a root of their own, so that results/latest stays the user's last study.
func (s *Session) Measure(ctx context.Context, scenario string, each func(load.Interval)) (t record.Trial, err error) {
	if s.dir == "" {
		if s.dir, err = record.NewFolder(filepath.Join(record.Root, "lessons"), s.Bench.Run.Started); err != nil {
			return t, err
		}
		if err := record.PointLatest(filepath.Dir(s.dir), s.dir); err != nil {
			return t, err
		}
	}
	s.Bench.OnInterval = each
	slot, left := plan.Slot{Scenario: scenario, Round: 1}, s.Bench.Slots(s.plan())
	if t, err = s.Bench.Once(ctx, s.plan(), slot, s.dir); err != nil || left[len(left)-1] != slot {
		return t, err
	}
	s.Bench.Run.Finished = time.Now()
	return t, s.Bench.Run.Save(s.dir)
}

// Records implements Lab.
func (s *Session) Records() string { return s.dir }

// Tap implements Lab.
func (s *Session) Tap(ctx context.Context, id string) (agent.Wire, string, error) {
	scene, err := s.set(ctx, id)
	if err != nil {
		return agent.Wire{}, "", err
	}
	scenario, _ := s.plan().Scenario(id)
	name, _, _ := bytes.Cut(scene.Zone.Queries, []byte(" "))
	question := s.Bench.Link.Question(scenario.Load.Target, scenario.Load.Transport, string(name), dns.TypeA)
	question.Timeout = 5 * time.Second
	wire, err := scene.Pod.Tap(ctx, question)
	return wire, string(name), err
}

// Room sets a scenario's servers up, and returns what a shell knows of them.
func (s *Session) Room(ctx context.Context, id string) (*shell.Room, error) {
	scene, err := s.set(ctx, id)
	if err != nil {
		return nil, err
	}
	scenario, _ := s.plan().Scenario(id)
	return shell.Furnish(ctx, s.Bench.Link, catalog.Path(scenario.Load.Target, scenario.Servers), scene.Zone)
}

// Command implements Lab.
func (s *Session) Command(ctx context.Context, scenario, command string) (string, error) {
	room, err := s.Room(ctx, scenario)
	if err != nil {
		return "", err
	}
	return room.Output(ctx, strings.Fields(os.Expand(command, room.Value)))
}

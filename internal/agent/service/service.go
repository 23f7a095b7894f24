//go:build linux

// Package service is dnslab-agent. Each exported method of Agent is the other end of the
// agent.Client method of the same name, in the form that net/rpc wants.
package service

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net/rpc"
	"net/rpc/jsonrpc"
	"os"
	"path/filepath"
	"strings"
	"sync"
	"sync/atomic"
	"syscall"
	"time"

	"dnslab/internal/agent"
	"dnslab/internal/agent/delay"
	"dnslab/internal/catalog/inagent"
	"dnslab/internal/x/command"
	"dnslab/internal/x/stall"
)

// Agent serves one client.
type Agent struct {
	// ctx ends when the client goes, however it goes. That is what stops a load after dnslab is killed.
	ctx   context.Context
	dir   string
	clock *stall.Clock

	process atomic.Pointer[process]
	load    atomic.Pointer[running]
	line    atomic.Pointer[delay.Line]
	// striking is held while a scheduled fault has the server.
	striking sync.RWMutex
}

// Serve answers calls until in ends. Files are kept in dir.
func Serve(dir string, in io.Reader, out io.WriteCloser) error {
	if err := passOnDescriptors(); err != nil {
		return err
	}
	ctx, cancel := context.WithCancel(context.Background())
	defer cancel()
	a := &Agent{ctx: ctx, dir: dir, clock: stall.Watch(ctx)}
	server := rpc.NewServer()
	if err := server.Register(a); err != nil {
		return err
	}
	// The server waits for the calls under way, so they must hear of the end before it does.
	calls, input := io.Pipe()
	go func() {
		_, err := io.Copy(input, in)
		cancel()
		input.CloseWithError(err)
	}()
	server.ServeCodec(jsonrpc.NewServerCodec(struct {
		io.Reader
		io.WriteCloser
	}{calls, out}))
	_ = a.StopDelay(agent.None{}, new(delay.Stats)) // there is seldom one
	return a.EndLoad(agent.None{}, nil)
}

// passOnDescriptors lets servers and engines have as many descriptors as the agent. Go raises its own
// soft limit, but gives children the former one unless the limit is set again.
func passOnDescriptors() error {
	var limit syscall.Rlimit
	if err := syscall.Getrlimit(syscall.RLIMIT_NOFILE, &limit); err != nil {
		return err
	}
	// Some engines allow a billion, and some servers size their tables by it.
	limit.Cur = min(limit.Max, 1<<20)
	return syscall.Setrlimit(syscall.RLIMIT_NOFILE, &limit)
}

// Put writes part of a file.
func (a *Agent) Put(chunk agent.Chunk, _ *agent.None) error {
	flags := os.O_WRONLY | os.O_CREATE
	if chunk.Offset == 0 {
		flags |= os.O_TRUNC
	}
	name := filepath.Join(a.dir, filepath.Clean("/"+chunk.Name))
	if strings.HasSuffix(chunk.Name, "/") {
		return os.MkdirAll(name, 0o700)
	} else if err := os.MkdirAll(filepath.Dir(name), 0o700); err != nil {
		return err
	}
	file, err := os.OpenFile(name, flags, 0o600)
	if err != nil {
		return err
	}
	defer file.Close()
	if _, err := file.WriteAt(chunk.Data, chunk.Offset); err != nil {
		return err
	}
	return file.Close()
}

// Output runs a short command.
func (a *Agent) Output(argv []string, output *string) (err error) {
	ctx, cancel := context.WithTimeout(a.ctx, 20*time.Second)
	defer cancel()
	*output, err = command.Run(ctx, argv[0], argv[1:]...)
	return err
}

// Act runs an actor.
func (a *Agent) Act(act agent.Act, record *json.RawMessage) (err error) {
	known, ok := inagent.Actors[act.Kind]
	if !ok {
		return fmt.Errorf("the lab has no actor %q: run \"dnslab up\" to update it", act.Kind)
	}
	*record, err = known.Run(a.ctx, act.Spec)
	return err
}

// StartDelay needs a privileged container.
func (a *Agent) StartDelay(config delay.Config, _ *agent.None) error {
	line, err := delay.Start(a.ctx, config)
	if err == nil {
		a.line.Store(line)
	}
	return err
}

// StopDelay ends the delay.
func (a *Agent) StopDelay(_ agent.None, stats *delay.Stats) (err error) {
	line := a.line.Swap(nil)
	if line == nil {
		return errors.New("no delay is running")
	}
	*stats, err = line.Stop()
	return err
}

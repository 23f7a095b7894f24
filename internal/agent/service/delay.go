//go:build linux

package service

import (
	"errors"

	"dnslab/internal/agent"
	"dnslab/internal/agent/delay"
)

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

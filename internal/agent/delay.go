package agent

import (
	"context"

	"dnslab/internal/agent/delay"
)

// StartDelay holds back packets that pass through the agent's network namespace, until StopDelay or Close.
func (c *Client) StartDelay(ctx context.Context, config delay.Config) error {
	return c.do(ctx, "StartDelay", config)
}

// StopDelay ends the delay, and says how it went.
func (c *Client) StopDelay(ctx context.Context) (delay.Stats, error) {
	return call[delay.Stats](ctx, c, "StopDelay", None{}, callLimit)
}

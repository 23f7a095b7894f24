package lab

import (
	"context"
	"errors"

	"dnslab/internal/lab/docker"
	"dnslab/internal/lab/image"
)

// OwnStore returns the store of the engine that the user's docker command reaches, wherever the lab
// runs. Like Up, it sets an engine up if there is none.
func (l *Lab) OwnStore(ctx context.Context) (*image.Store, error) {
	engine, err := docker.Connect(ctx, "")
	if errors.Is(err, docker.ErrNoEngine) {
		if err = engineScript(ctx, "start"); err == nil {
			engine, err = docker.Connect(ctx, "")
		}
	}
	if err != nil {
		return nil, err
	}
	return image.NewStore(engine, l.Progress), nil
}

package image

import (
	"context"
	"fmt"
	"io"

	"github.com/klauspost/compress/zstd"

	"dnslab/internal/lab/docker"
)

// BorrowFromOwnEngine has the store get what it lacks on the user's own engine, and copy it across, as
// long as that engine answers and has the same architecture. It is first asked when an image is lacking.
func (s *Store) BorrowFromOwnEngine() {
	s.findSource = func(ctx context.Context) *Store {
		own, _ := docker.Connect(ctx, "")
		if own == nil || own.Arch() != s.Arch || own.System.ID == s.Engine.System.ID {
			return nil
		}
		return &Store{Engine: own, Arch: s.Arch, Progress: s.Progress, Pins: s.Pins, Patience: s.Patience}
	}
}

// obtain returns an image that the engine lacks. It runs get on the source, and failing that on this store.
func (s *Store) obtain(ctx context.Context, get func(*Store) (string, error)) (string, error) {
	if s.findSource != nil {
		s.source, s.findSource = s.findSource(ctx), nil
	}
	if s.source == nil {
		return get(s)
	}
	name, why := get(s.source)
	if why != nil {
		if ctx.Err() != nil {
			return "", ctx.Err()
		}
		name, err := get(s)
		if err != nil && err.Error() != why.Error() {
			err = fmt.Errorf("%w; and on your own engine: %w", err, why)
		}
		return name, err
	}
	name, err := s.source.portable(ctx, name)
	// Where the two bases differ, so do the tags, and an earlier copy is found only now.
	if err != nil || s.ID(ctx, name) != "" {
		return name, err
	}
	return name, s.Progress.Step("Copying "+name+" to "+s.Engine.Host, func() error {
		return stream(func(w io.Writer) error { return s.source.export(ctx, w, zstd.SpeedFastest, name) },
			func(r io.Reader) error { return s.load(ctx, r) })
	})
}

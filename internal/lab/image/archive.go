package image

import (
	"context"
	"fmt"
	"io"
	"strings"

	"github.com/klauspost/compress/zstd"

	"dnslab/internal/x/command"
)

// alias is the tag under which an image that was pulled by its digest travels: "docker save" drops digests.
func alias(ref string) string {
	name, digest, pinned := strings.Cut(ref, "@sha256:")
	if !pinned {
		return ref
	}
	name, _, _ = strings.Cut(name[strings.LastIndex(name, "/")+1:], ":")
	return fmt.Sprintf("dnslab/%s:pinned-%.12s", name, digest)
}

// portable gives an image a name that survives "docker save", and returns it.
func (s *Store) portable(ctx context.Context, name string) (string, error) {
	if alias(name) == name {
		return name, nil
	}
	_, err := s.Engine.Run(ctx, "tag", name, alias(name))
	return alias(name), err
}

// export writes images as a compressed archive, which "docker load" reads as it is.
func (s *Store) export(ctx context.Context, w io.Writer, level zstd.EncoderLevel, images ...string) error {
	packed, err := zstd.NewWriter(w, zstd.WithEncoderLevel(level))
	if err != nil {
		return err
	}
	err = s.save(ctx, packed, images...)
	// When writing fails, docker knows only of a broken pipe.
	if cause := packed.Close(); cause != nil {
		return cause
	}
	return err
}

// Save writes images to an archive that containerd can import.
func (s *Store) Save(ctx context.Context, path string, images ...string) error {
	return s.save(ctx, nil, append([]string{"--output", path}, images...)...)
}

func (s *Store) save(ctx context.Context, w io.Writer, args ...string) (err error) {
	// The containerd image store lists platforms that it does not hold, and importing those fails.
	// Engines before 28 have neither that habit by default nor this option.
	for _, verb := range [][]string{{"save", "--platform", "linux/" + s.Arch}, {"save"}} {
		cmd, begun := s.Engine.Command(ctx, append(verb, args...)...), make(firstWrite)
		if w != nil {
			cmd.Stdout = io.MultiWriter(begun, w)
		}
		if _, err = command.Output(cmd); err == nil || begun.happened() {
			break
		}
	}
	return explainFull(err)
}

func (s *Store) load(ctx context.Context, archive io.Reader) error {
	return explainFull(s.Engine.Feed(ctx, archive, "load", "--quiet"))
}

func explainFull(err error) error {
	if err != nil && strings.Contains(err.Error(), "no space left on device") {
		return fmt.Errorf("%w\nThe engine's disk is full. It needs room for the images twice over, for a while: \"docker system df\" shows what it holds", err)
	}
	return err
}

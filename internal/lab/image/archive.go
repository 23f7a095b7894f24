package image

import (
	"cmp"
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

// ForNode returns an image that is the same as a pulled one, but has a tag and only one platform. A node
// could not import an archive that lists others, which is what the containerd image store writes before Docker 28.
func (s *Store) ForNode(ctx context.Context, name, image string) (string, error) {
	tag := s.tag(ctx, name, s.ID(ctx, image))
	if s.ID(ctx, tag) != "" {
		return tag, nil
	}
	return tag, s.Engine.Feed(ctx, strings.NewReader("FROM "+image+"\n"), "build", "--tag", tag, "-")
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

// Save gives an archive of an image, which containerd can import, to read.
func (s *Store) Save(ctx context.Context, image string, read func(io.Reader) error) error {
	return stream(func(w io.Writer) error { return s.save(ctx, w, image) }, read)
}

// stream runs a writer and its reader side by side, and gives the error of the one that failed first.
func stream(write func(io.Writer) error, read func(io.Reader) error) error {
	from, to := io.Pipe()
	written := make(chan error, 1)
	go func() {
		err := write(to)
		written <- err
		to.CloseWithError(err)
	}()
	err := read(from)
	if err == nil {
		// A reader of archives may stop before the padding at the end.
		_, err = io.Copy(io.Discard, from)
	}
	select {
	case cause := <-written:
		return cmp.Or(cause, err)
	default:
		from.Close()
		<-written
		return err
	}
}

func (s *Store) save(ctx context.Context, w io.Writer, args ...string) (err error) {
	// The containerd image store lists platforms that it does not hold, and importing those fails.
	// Engines before 28 have neither that habit by default nor this option.
	for _, verb := range [][]string{{"save", "--platform", "linux/" + s.Arch}, {"save"}} {
		cmd, begun := s.Engine.Command(ctx, append(verb, args...)...), make(firstWrite)
		cmd.Stdout = io.MultiWriter(begun, w)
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

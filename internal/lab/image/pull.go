package image

import (
	"bytes"
	"cmp"
	"context"
	"errors"
	"fmt"
	"regexp"
	"strings"
	"time"
)

// Messages that mean that the registry was not reached, as opposed to refusing one image.
var unreachable = regexp.MustCompile(`dial tcp|proxyconnect|timeout|no such host|x509:`)

// errBrokeOff means that a registry has the image, so that none of ours should take its place.
var errBrokeOff = errors.New("the download broke off")

// Pull returns the name of a pinned image that the lab can do without, after getting it if the engine lacks it.
func (s *Store) Pull(ctx context.Context, pin string) (string, error) {
	if name := s.held(ctx, s.Pins[pin]); name != "" {
		return name, nil
	}
	return s.obtainOptional(ctx, func(at *Store) (string, error) { return at.pullOptional(ctx, pin) })
}

// officialOrOurs pulls a pinned image, or builds ours where that fails. Either comes first if it is at hand.
func (s *Store) officialOrOurs(ctx context.Context, pin string, ours func(*Store) string,
	build func(at *Store, whyNotPulled error) (string, error)) (string, error) {
	atHand := func(at *Store) string { return cmp.Or(at.held(ctx, at.Pins[pin]), at.held(ctx, ours(at))) }
	if name := atHand(s); name != "" {
		return name, nil
	}
	return s.obtain(ctx, func(at *Store) (string, error) {
		if name := atHand(at); name != "" {
			return name, nil
		}
		official, why := at.pull(ctx, at.Pins[pin])
		if why == nil || ctx.Err() != nil || errors.Is(why, errBrokeOff) {
			return official, cmp.Or(ctx.Err(), why)
		}
		return build(at, why)
	})
}

// obtainOptional is obtain, but a site that lives on a bundle, here or at the source, waits for no registry.
func (s *Store) obtainOptional(ctx context.Context, get func(*Store) (string, error)) (string, error) {
	return s.obtain(ctx, func(at *Store) (string, error) {
		if at == s && s.source != nil {
			if why := s.source.bundled(ctx); why != nil {
				return "", why
			}
		}
		return get(at)
	})
}

func (s *Store) pullOptional(ctx context.Context, pin string) (string, error) {
	if why := s.bundled(ctx); why != nil && s.held(ctx, s.Pins[pin]) == "" {
		return "", why
	}
	return s.pull(ctx, s.Pins[pin])
}

// held returns the name under which the engine holds an image that is pulled, or nothing.
func (s *Store) held(ctx context.Context, ref string) string {
	for _, name := range []string{ref, alias(ref)} {
		if s.ID(ctx, name) != "" {
			return name
		}
	}
	return ""
}

func (s *Store) pull(ctx context.Context, ref string) (string, error) {
	if name := s.held(ctx, ref); name != "" {
		return name, nil
	}
	if err := s.fetch(ctx, ref); err != nil {
		return "", err
	}
	return ref, nil
}

// fetch leaves the pulling to the docker command, which knows the user's credentials.
func (s *Store) fetch(ctx context.Context, ref string) (err error) {
	if s.silent != nil {
		return s.silent
	}
	// The engine keeps the layers that it has finished.
	for range 3 {
		if err = s.fetchOnce(ctx, ref); !errors.Is(err, errBrokeOff) || ctx.Err() != nil {
			break
		}
	}
	return err
}

func (s *Store) fetchOnce(ctx context.Context, ref string) error {
	ctx, cancel := context.WithTimeout(ctx, time.Hour)
	defer cancel()

	// The command prints nothing until the registry has given it the manifest.
	answered, ended := make(firstWrite), make(chan error, 1)
	var stderr bytes.Buffer
	cmd := s.Engine.Command(ctx, "pull", "--", ref)
	cmd.Stdout, cmd.Stderr = answered, &stderr
	go func() { ended <- cmd.Run() }()

	name, _, _ := strings.Cut(ref, "@")
	remark := time.AfterFunc(5*time.Second, func() { s.Progress.Say("       Waiting for the registry of %s to answer.", name) })
	defer remark.Stop()
	var err error
	select {
	case <-time.After(s.Patience):
		cancel()
		<-ended
		s.silent = fmt.Errorf("no registry answered within %v", s.Patience)
		return s.silent
	case <-answered:
		remark.Stop()
		err = s.Progress.Step("Pulling "+name, func() error { return <-ended })
	case err = <-ended:
	}
	switch said := strings.TrimPrefix(strings.TrimSpace(stderr.String()), "Error response from daemon: "); {
	case err == nil:
		return nil
	case answered.happened() && !strings.Contains(said, "no matching manifest"):
		return explainFull(fmt.Errorf("pulling %s: %w: %s", name, errBrokeOff, said))
	case unreachable.MatchString(said):
		s.silent = fmt.Errorf("no registry answers (%s)", strings.TrimSpace(said[strings.LastIndex(said, ": ")+1:]))
		return s.silent
	default:
		return fmt.Errorf("docker pull: %w: %s", err, said)
	}
}

// firstWrite is closed by the first write to it that shows progress.
type firstWrite chan struct{}

func (w firstWrite) Write(p []byte) (int, error) {
	// docker says this before it has asked any registry.
	if !w.happened() && !bytes.HasPrefix(p, []byte("Using default tag")) {
		close(w)
	}
	return len(p), nil
}

func (w firstWrite) happened() bool {
	select {
	case <-w:
		return true
	default:
		return false
	}
}

// PullNamed gets an image that the user named, unless the engine holds it.
func (s *Store) PullNamed(ctx context.Context, ref string) error {
	if s.ID(ctx, ref) != "" {
		return nil
	}
	var err error
	if alias(ref) == ref {
		_, err = s.obtain(ctx, func(at *Store) (string, error) { return at.pull(ctx, ref) })
	} else {
		// A copy would not answer to the digest that the user wrote.
		err = s.fetch(ctx, ref)
	}
	if err != nil {
		return fmt.Errorf("the engine has no image %s, and could not pull it: %w", ref, err)
	}
	return nil
}

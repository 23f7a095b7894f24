package image

import (
	"bytes"
	"context"
	"fmt"
	"regexp"
	"strings"
	"time"
)

// Messages that mean that the registry was not reached, as opposed to refusing one image.
var unreachable = regexp.MustCompile(`dial tcp|proxyconnect|timeout|no such host|x509:`)

// Pull returns a pinned image's reference, after pulling it if the engine lacks it. The docker
// command does the pulling, since it knows the user's credentials.
func (s *Store) Pull(ctx context.Context, pin string) (string, error) {
	return s.pull(ctx, s.Pins[pin])
}

func (s *Store) pull(ctx context.Context, ref string) (string, error) {
	if s.ID(ctx, ref) != "" {
		return ref, nil
	}
	if s.silent != nil {
		return "", s.silent
	}
	ctx, cancel := context.WithTimeout(ctx, time.Hour)
	defer cancel()

	// The command prints nothing until the registry has given it the manifest.
	answered, ended := make(firstWrite), make(chan error, 1)
	var stderr bytes.Buffer
	cmd := s.Engine.Command(ctx, "pull", "--", ref)
	cmd.Stdout, cmd.Stderr = answered, &stderr
	go func() { ended <- cmd.Run() }()

	var err error
	select {
	case <-time.After(s.Patience):
		cancel()
		<-ended
		s.silent = fmt.Errorf("no registry answered within %v", s.Patience)
		return "", s.silent
	case <-answered:
		name, _, _ := strings.Cut(ref, "@")
		err = s.Progress.Step("Pulling "+name, func() error { return <-ended })
	case err = <-ended:
	}
	if err == nil {
		return ref, nil
	}
	said := strings.TrimPrefix(strings.TrimSpace(stderr.String()), "Error response from daemon: ")
	if unreachable.MatchString(said) {
		s.silent = fmt.Errorf("no registry answers (%s)", strings.TrimSpace(said[strings.LastIndex(said, ": ")+1:]))
		return "", s.silent
	}
	return "", fmt.Errorf("docker pull: %w: %s", err, said)
}

// firstWrite is closed by the first write to it.
type firstWrite chan struct{}

func (w firstWrite) Write(p []byte) (int, error) {
	select {
	case <-w:
	default:
		close(w)
	}
	return len(p), nil
}

package image

import (
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"

	"dnslab/internal/x/command"
)

// EnsureCoreDNS returns an image that holds /coredns, for a runner whose CoreDNS does not come with
// a Kind node: its makers' image, or one that is built.
func (s *Store) EnsureCoreDNS(ctx context.Context) (string, error) {
	ours := func(at *Store) string { return at.tag(ctx, "coredns", "", "coredns") }
	return s.officialOrOurs(ctx, "COREDNS", ours, func(at *Store, _ error) (string, error) {
		return at.buildWith(ctx, "coredns", "", func(folder string) error { return at.compileCoreDNS(ctx, filepath.Join(folder, "../..")) })
	})
}

func (s *Store) compileCoreDNS(ctx context.Context, dir string) error {
	module := filepath.Join(dir, "images/coredns")
	err := errors.Join(
		os.Rename(filepath.Join(module, "coredns.mod"), filepath.Join(module, "go.mod")),
		os.Rename(filepath.Join(module, "coredns.sum"), filepath.Join(module, "go.sum")))
	if err != nil {
		return err
	}
	cmd := command.New(ctx, "bash", filepath.Join(dir, "scripts/go.sh"), "build", "-trimpath", "-ldflags=-s -w", "-o", "coredns", "main.go")
	// A user who drives other hosts is given no engine here unasked.
	cmd.Dir, cmd.Env = module, append(os.Environ(), "GOOS=linux", "GOARCH="+s.Arch, "GOWORK=off", "DNSLAB_INSTALL=no")
	if _, err = command.Output(cmd); err != nil {
		return fmt.Errorf("%w\nWithout a registry CoreDNS is compiled, which needs a Go module proxy, and Go or a Docker engine on this machine", err)
	}
	return nil
}

package image

import (
	"context"
	"errors"
	"os"
	"path/filepath"

	"dnslab/internal/command"
)

// EnsureCoreDNS returns an image that holds /coredns, for a runner whose CoreDNS does not come with
// a Kind node: its makers' image, or one that is built. An image that is at hand comes first.
func (s *Store) EnsureCoreDNS(ctx context.Context) (string, error) {
	if ours := s.tag(ctx, "coredns", "", "coredns"); s.ID(ctx, s.Pins["COREDNS"]) == "" && s.ID(ctx, ours) != "" {
		return ours, nil
	}
	if official, why := s.Pull(ctx, "COREDNS"); why == nil || ctx.Err() != nil {
		return official, ctx.Err()
	}
	return s.buildWith(ctx, "coredns", "", func(folder string) error { return s.compileCoreDNS(ctx, filepath.Join(folder, "../..")) })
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
	cmd.Dir, cmd.Env = module, append(os.Environ(), "GOOS=linux", "GOARCH="+s.Arch, "GOWORK=off")
	_, err = command.Output(cmd)
	return err
}

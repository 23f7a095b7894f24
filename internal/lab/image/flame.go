package image

import (
	"context"
	"crypto/sha256"
	"errors"
	"fmt"
	"os"
	"path/filepath"
)

// supplied names the Flamethrower that the user last gave, so that it need be given only once.
const supplied = "dnslab/flame:supplied"

// EnsureFlame returns an image with Flamethrower on its PATH: the user's own, one around the user's
// binary, the one that the user gave before, or Fedora's package.
func (s *Store) EnsureFlame(ctx context.Context, image, binary string) (string, error) {
	var err error
	switch {
	case image != "":
		err = s.PullNamed(ctx, image)
	case binary != "":
		image, err = s.obtain(ctx, func(at *Store) (string, error) { return at.wrapFlame(ctx, binary) })
	case s.ID(ctx, supplied) == "":
		return s.packagedFlame(ctx)
	default:
		image = supplied
	}
	if err != nil {
		return "", fmt.Errorf("setting up your Flamethrower: %w", err)
	}
	if _, err := s.Engine.Run(ctx, "run", "--rm", "--network=none", "--cap-drop=ALL", "--entrypoint=flame", image, "--version"); err != nil {
		return "", fmt.Errorf("flame does not run in %s: %w", image, err)
	}
	// The pod's image is named by content, so that the cluster notices a new one.
	tag := s.tag(ctx, "flame", s.ID(ctx, image))
	for _, name := range []string{tag, supplied} {
		if _, err := s.Engine.Run(ctx, "tag", image, name); err != nil {
			return "", err
		}
	}
	return tag, nil
}

func (s *Store) wrapFlame(ctx context.Context, binary string) (string, error) {
	program, err := os.ReadFile(binary)
	if err != nil {
		return "", err
	}
	return s.buildWith(ctx, "flame-binary", fmt.Sprint(sha256.Sum256(program)), func(dir string) error {
		return os.WriteFile(filepath.Join(dir, "flame"), program, 0o755)
	})
}

func (s *Store) packagedFlame(ctx context.Context) (string, error) {
	// A bundle holds this image without Fedora's.
	if tag := s.tag(ctx, "flame", s.Pins["FEDORA"], "flame"); s.ID(ctx, tag) != "" {
		return tag, nil
	}
	return s.obtainOptional(ctx, func(at *Store) (string, error) {
		if at != s {
			return at.EnsureFlame(ctx, "", "")
		}
		fedora, err := s.pullOptional(ctx, "FEDORA")
		if err != nil {
			return "", err
		}
		tag, err := s.buildWith(ctx, "flame", s.Pins["FEDORA"], nil, "--build-arg", "FEDORA="+fedora)
		if err != nil {
			return "", errors.Join(errors.New("it could not be installed"), err)
		}
		return tag, nil
	})
}

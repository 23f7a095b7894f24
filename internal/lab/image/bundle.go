package image

import (
	"context"
	"crypto/sha256"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path"
	"path/filepath"
	"slices"

	"github.com/klauspost/compress/zstd"

	"dnslab"
)

// A bundle is the output of "docker save", compressed with Zstandard, after a skippable frame (RFC 8878,
// section 3.1.2) that holds its Manifest. So zstd and "docker load" read it too.
const (
	bundleFormat     = 1
	manifestFrameID  = 0xd
	maxManifestBytes = 1 << 20
)

// Manifest describes a bundle.
type Manifest struct {
	Format int `json:"format"`
	// Version is that of the dnslab that saved it.
	Version string `json:"version"`
	Arch    string `json:"arch"`
	// Recipe is a hash of what the images are made from. Versions that share it share their bundles.
	Recipe string   `json:"recipe"`
	Images []string `json:"images"`
	// Missing says why each optional image is not in it.
	Missing map[string]string `json:"missing,omitempty"`
}

// Optional names the images that "up" can do without.
var Optional = []string{"authorities", "clients", "flame", "grafana", "resolvers"}

// UnfitError means that a file is not, or must not become, a bundle for this program and engine.
type UnfitError struct{ error }

func unfit(format string, args ...any) error { return UnfitError{fmt.Errorf(format, args...)} }

func recipe() string {
	sum := sha256.New()
	fmt.Fprintln(sum, built, readPins())
	hashFiles(sum, "images/*/*")
	return fmt.Sprintf("%x", sum.Sum(nil)[:6])
}

// bundleMark is a tag that loading a bundle leaves in the engine. It says that no registry is to be waited for.
func bundleMark() string { return "dnslab/bundle:" + recipe() }

// bundled returns, if a bundle was loaded, why an image that the engine lacks is not looked for.
func (s *Store) bundled(ctx context.Context) error {
	if s.ID(ctx, bundleMark()) == "" {
		return nil
	}
	return fmt.Errorf("the bundle that was loaded lacks it (after \"docker rmi %s\", a registry is asked)", bundleMark())
}

// gather gets every image that any study, lesson or runner uses, and notes them in a manifest.
func (s *Store) gather(ctx context.Context, m *Manifest, without []string) error {
	getters := map[string]func() (string, error){
		"node":    func() (string, error) { node, err := s.EnsureNode(ctx); return node.Image, err },
		"coredns": func() (string, error) { return s.EnsureCoreDNS(ctx) },
		"flame":   func() (string, error) { return s.EnsureFlame(ctx, "", "") },
		"grafana": func() (string, error) { return s.Pull(ctx, "GRAFANA") },
	}
	s.ForKind = true
	if err := s.EnsureBase(ctx); err != nil {
		return err
	}
	m.Images = []string{Base}
	files, _ := fs.Glob(dnslab.Files, "images/*/Dockerfile")
	for _, file := range append(files, "images/grafana/") {
		name := path.Base(path.Dir(file))
		if slices.Contains([]string{"control-plane", "flame-binary", "toolchain"}, name) {
			continue // They only serve to make others.
		} else if slices.Contains(without, name) {
			m.Missing[name] = "it was left out"
			continue
		}
		get := getters[name]
		if get == nil {
			get = func() (string, error) { return s.Build(ctx, name) }
		}
		image, err := get()
		if err != nil && ctx.Err() == nil && (name == "flame" || name == "grafana") {
			m.Missing[name] = err.Error()
			continue
		} else if err == nil {
			image, err = s.portable(ctx, image)
		}
		if err != nil {
			return fmt.Errorf("getting the %s image: %w", name, err)
		}
		if m.Images = append(m.Images, image); name == "flame" && s.ID(ctx, supplied) != "" {
			m.Images = append(m.Images, supplied)
		}
	}
	return nil
}

// CheckTarget refuses a path at which SaveBundle would destroy anything but an earlier bundle.
func CheckTarget(path string) error {
	if _, err := os.Stat(filepath.Dir(path)); err != nil {
		return unfit("there is no folder for the bundle: %w", err)
	}
	if info, _ := os.Stat(path); info == nil || info.Mode().IsRegular() && info.Size() == 0 {
		return nil
	}
	b, err := openBundle(path)
	if err != nil {
		return unfit("%w, so it is not replaced: give another name", err)
	}
	return b.Close()
}

// SaveBundle gets all the images but those named, and writes them to a file, which is then whole or as it was.
func (s *Store) SaveBundle(ctx context.Context, path, version string, without []string) (Manifest, error) {
	m := Manifest{Format: bundleFormat, Version: version, Arch: s.Arch, Recipe: recipe(), Missing: map[string]string{}}
	// Made first, so that a folder that cannot be written is found before minutes of building.
	file, err := os.CreateTemp(filepath.Dir(path), filepath.Base(path)+".partial-")
	if err != nil {
		return m, fmt.Errorf("writing %s: %w", path, err)
	}
	defer os.Remove(file.Name())
	defer file.Close()
	if err := s.gather(ctx, &m, without); err != nil {
		return m, err
	}
	err = s.Progress.Step("Writing "+path, func() error {
		text, _ := json.Marshal(m)
		frame, _ := (&zstd.Header{Skippable: true, SkippableID: manifestFrameID, SkippableSize: uint32(len(text))}).AppendTo(nil)
		if _, err := file.Write(append(frame, text...)); err != nil {
			return err
		}
		if err := s.export(ctx, file, zstd.SpeedDefault, m.Images...); err != nil {
			return err
		}
		// It is meant to be handed round. A memory stick's file system may have no modes.
		_ = file.Chmod(0o644)
		if err := errors.Join(file.Sync(), file.Close()); err != nil {
			return err
		}
		return os.Rename(file.Name(), path)
	})
	if errors.As(err, new(*fs.PathError)) {
		return m, fmt.Errorf("%w\n%s was not written. Give a place with more room, or leave images out with --without", err, path)
	}
	return m, err
}

// Bundle is an open bundle.
type Bundle struct {
	Manifest
	*os.File
	// archive is what follows the manifest.
	archive *io.SectionReader
}

func openBundle(path string) (*Bundle, error) {
	info, err := os.Stat(path)
	if err != nil {
		return nil, UnfitError{err}
	} else if !info.Mode().IsRegular() {
		return nil, unfit("%s is not an ordinary file", path)
	}
	file, err := os.Open(path)
	if err != nil {
		return nil, UnfitError{err}
	}
	b := &Bundle{File: file}
	var frame zstd.Header
	start, _ := io.ReadAll(io.LimitReader(file, maxManifestBytes))
	rest, err := frame.DecodeAndStrip(start)
	if err != nil || !frame.Skippable || frame.SkippableID != manifestFrameID || int(frame.SkippableSize) > len(rest) ||
		json.Unmarshal(rest[:frame.SkippableSize], &b.Manifest) != nil {
		file.Close()
		return nil, unfit(`%s is not a bundle from "dnslab images save"`, path)
	}
	offset := int64(frame.HeaderSize) + int64(frame.SkippableSize)
	b.archive = io.NewSectionReader(file, offset, info.Size()-offset)
	return b, nil
}

// OpenBundle opens a bundle that suits this version of the program. The caller closes it.
func OpenBundle(path string) (*Bundle, error) {
	b, err := openBundle(path)
	if err == nil && (b.Format != bundleFormat || b.Recipe != recipe()) {
		b.Close()
		return nil, unfit("%s was saved by dnslab %q, whose images are not this version's: use that version, or save a bundle with this one", path, b.Version)
	}
	return b, err
}

// verify reads the whole archive against its checksum.
func (b *Bundle) verify(ctx context.Context) error {
	defer context.AfterFunc(ctx, func() { b.Close() })()
	unpacked, err := zstd.NewReader(io.NewSectionReader(b.archive, 0, b.archive.Size()))
	if err != nil {
		return err
	}
	defer unpacked.Close()
	switch size, err := io.Copy(io.Discard, unpacked); {
	case ctx.Err() != nil:
		return ctx.Err()
	case errors.Is(err, io.ErrUnexpectedEOF), err == nil && size == 0:
		return unfit("%s is cut short: copy it again", b.Name())
	case err != nil:
		return unfit("%s is damaged (%w): copy it again", b.Name(), err)
	}
	return nil
}

// LoadBundle puts a bundle's images into the engine, once it has found the bundle whole.
func (s *Store) LoadBundle(ctx context.Context, b *Bundle) error {
	if b.Arch != s.Arch {
		return unfit("%s holds images for %q, and this engine is %s: save a bundle on a machine like this one", b.Name(), b.Arch, s.Arch)
	}
	if err := s.Progress.Step("Checking "+b.Name(), func() error { return b.verify(ctx) }); err != nil {
		return err
	}
	if err := s.Progress.Step("Loading its images", func() error { return s.load(ctx, b.archive) }); err != nil {
		return err
	}
	// "docker load" can report a failure and still exit with 0.
	for _, name := range b.Images {
		if s.ID(ctx, name) == "" {
			return fmt.Errorf("the engine lacks %q after loading it: see whether its disk is full, and load the bundle again", name)
		}
	}
	_, err := s.Engine.Run(ctx, "tag", Base, bundleMark())
	return err
}

// Package image gets the lab's images: pulled where a registry answers, and otherwise built from
// packages. An image's tag is a hash of what it is made from, so what was built is used again.
package image

import (
	"archive/tar"
	"cmp"
	"compress/gzip"
	"context"
	"crypto/sha256"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"dnslab"
	"dnslab/internal/lab/docker"
	"dnslab/internal/x/command"
	"dnslab/internal/x/progress"
)

// Base is the Debian 13 image that every Dockerfile starts from, however it was made.
const Base = "dnslab/base:13"

// Store gets images into one engine.
type Store struct {
	Engine *docker.Engine
	// Arch is the engine's architecture, as Go names it.
	Arch     string
	Progress *progress.Printer
	// Pins holds the reference of each image that is pulled.
	Pins map[string]string
	// Patience is how long a pull may take to begin. An engine that reaches no registry says so sooner.
	Patience time.Duration
	// ForKind means that a node image will be asked for.
	ForKind bool

	// silent holds why no registry answered, so that the wait is spent only once.
	silent error
	// source is the store from which a remote engine's images are copied. findSource sets it, once.
	source     *Store
	findSource func(context.Context) *Store
}

// NewStore returns a store for an engine, with the pins of images/pins.env.
func NewStore(engine *docker.Engine, p *progress.Printer) *Store {
	return &Store{Engine: engine, Arch: engine.Arch(), Progress: p, Pins: readPins(), Patience: 2 * time.Minute}
}

// ID identifies an image that the engine holds by its layers, or returns nothing. The engine's own id
// would not do: for one image, it differs between the classic and the containerd image store.
func (s *Store) ID(ctx context.Context, name string) string {
	image, err := s.Engine.ImageInspect(ctx, name)
	if err != nil {
		return ""
	}
	return fmt.Sprint(image.RootFS.Layers)
}

func readPins() map[string]string {
	pins := map[string]string{}
	text, _ := dnslab.Files.ReadFile("images/pins.env")
	for line := range strings.Lines(string(text)) {
		if name, ref, ok := strings.Cut(strings.TrimSpace(line), "="); ok && !strings.HasPrefix(name, "#") {
			pins[name] = ref
		}
	}
	return pins
}

// EnsureBase pulls Debian's image, or bootstraps its like.
func (s *Store) EnsureBase(ctx context.Context) error {
	if s.ID(ctx, Base) != "" {
		return nil
	}
	_, err := s.obtain(ctx, func(at *Store) (string, error) { return Base, at.makeBase(ctx, s.ForKind) })
	return err
}

func (s *Store) makeBase(ctx context.Context, forKind bool) error {
	if s.ID(ctx, Base) != "" {
		return nil
	}
	pulled, why := s.pull(ctx, s.Pins["BASE"])
	if why == nil {
		_, err := s.Engine.Run(ctx, "tag", pulled, Base)
		return err
	}
	if ctx.Err() != nil || errors.Is(why, errBrokeOff) {
		return cmp.Or(ctx.Err(), why)
	}
	s.Progress.Say("       The base image cannot be pulled, so it is made from Debian's packages: %v", why)
	if forKind && s.held(ctx, s.Pins["NODE"]) == "" {
		// Said now, and not after minutes of building.
		if err := canBuildNode(why); err != nil {
			return err
		}
	}
	if os.Geteuid() != 0 {
		// Asked here, where no status line can draw over the prompt.
		s.Progress.Say("       That needs root, through sudo.")
		if _, err := command.Run(ctx, "sudo", "true"); err != nil {
			return err
		}
	}
	return s.Progress.Step("Bootstrapping Debian 13", func() error {
		return inCopy(func(dir string) error {
			cmd := command.New(ctx, "bash", filepath.Join(dir, "scripts/bootstrap-base.sh"), Base)
			cmd.Env = s.Engine.Environ()
			_, err := command.Output(cmd)
			return err
		})
	})
}

// Build builds the folder images/NAME, unless that was done before, and returns the image's name.
func (s *Store) Build(ctx context.Context, name string) (string, error) {
	if tag := s.tag(ctx, name, "", name); s.ID(ctx, tag) != "" {
		return tag, nil
	}
	tag, err := s.obtain(ctx, func(at *Store) (string, error) { return at.buildWith(ctx, name, "", nil) })
	if err != nil && s.bundled(ctx) != nil {
		err = fmt.Errorf("%w\nThe bundle that was loaded lacks the %s image, and building it needs a network: save a bundle that has it", err, name)
	}
	return tag, err
}

// buildWith lets prepare add files to the folder. input stands for them, and the options, in the tag.
func (s *Store) buildWith(ctx context.Context, name, input string, prepare func(folder string) error, options ...string) (string, error) {
	if err := s.makeBase(ctx, false); err != nil {
		return "", err
	}
	tag := s.tag(ctx, name, input, name)
	if s.ID(ctx, tag) != "" {
		return tag, nil
	}
	return tag, s.Progress.Step("Building the "+name+" image", func() error {
		return inCopy(func(dir string) error {
			if prepare != nil {
				if err := prepare(filepath.Join(dir, "images", name)); err != nil {
					return err
				}
			}
			return s.build(ctx, dir, name, tag, options...)
		})
	})
}

// tag names an image after the base, the files of the given folders and any other input.
func (s *Store) tag(ctx context.Context, name, input string, folders ...string) string {
	sum := sha256.New()
	fmt.Fprintln(sum, s.ID(ctx, Base), input)
	for _, folder := range folders {
		hashFiles(sum, "images/"+folder+"/*")
	}
	return fmt.Sprintf("dnslab/%s:%x", name, sum.Sum(nil)[:6])
}

func hashFiles(sum io.Writer, pattern string) {
	files, _ := fs.Glob(dnslab.Files, pattern)
	for _, file := range files {
		data, _ := dnslab.Files.ReadFile(file)
		fmt.Fprintf(sum, "%s %x\n", file, sha256.Sum256(data))
	}
}

// build sends the folder as a stream, since a snap's docker sees neither /tmp nor hidden folders.
func (s *Store) build(ctx context.Context, dir, folder, tag string, options ...string) error {
	return stream(func(w io.Writer) error {
		// Without gzip's mark, docker would take an archive with a long user id for a Dockerfile.
		marked, _ := gzip.NewWriterLevel(w, gzip.NoCompression)
		archive := tar.NewWriter(marked)
		return cmp.Or(archive.AddFS(os.DirFS(filepath.Join(dir, "images", folder))), archive.Close(), marked.Close())
	}, func(r io.Reader) error {
		return s.Engine.Feed(ctx, r, slices.Concat([]string{"build", "--tag", tag}, options, []string{"-"})...)
	})
}

// inCopy calls work with a temporary copy of the embedded files.
func inCopy(work func(dir string) error) error {
	dir, err := os.MkdirTemp("", "dnslab-")
	if err != nil {
		return err
	}
	defer os.RemoveAll(dir)
	if err := os.CopyFS(dir, dnslab.Files); err != nil {
		return fmt.Errorf("writing build files to %s: %w", dir, err)
	}
	return work(dir)
}

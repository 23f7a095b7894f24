package main

import (
	"context"
	"errors"
	"fmt"
	"io"
	"maps"
	"os"
	"slices"
	"strings"
	"time"

	"al.essio.dev/pkg/shellescape"
	"github.com/spf13/cobra"

	"dnslab/internal/lab"
	"dnslab/internal/lab/image"
	"dnslab/internal/x/command"
)

func imagesCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:     "images",
		Short:   "Save the lab's images as one bundle, or load one where there is no network",
		Example: "  dnslab images save dnslab-images.tar.zst\n  dnslab images load dnslab-images.tar.zst",
		Args:    cobra.NoArgs,
		RunE:    func(cmd *cobra.Command, _ []string) error { return cmd.Help() },
	}
	cmd.AddCommand(saveImagesCommand(), loadImagesCommand())
	return cmd
}

// withStore runs work on the store of the user's own engine.
func withStore(cmd *cobra.Command, work func(context.Context, *image.Store) error) error {
	err := withLab(true, func(cmd *cobra.Command, l *lab.Lab) error {
		ctx, cancel := context.WithTimeout(cmd.Context(), 6*time.Hour)
		defer cancel()
		store, err := l.OwnStore(ctx)
		if err != nil {
			return err
		}
		return work(ctx, store)
	})(cmd, nil)
	if errors.As(err, new(image.UnfitError)) {
		return badInput(err)
	}
	return err
}

func saveImagesCommand() *cobra.Command {
	var without []string
	optional := strings.Join(image.Optional, ", ")
	cmd := &cobra.Command{
		Use:   "save FILE",
		Short: "Write every image that the studies, lessons and runners need to one file",
		Long:  "Writes every image that the built-in studies, lessons and runners need to one file, after pulling or building those that the engine lacks.",
		Args:  cobra.ExactArgs(1),
		RunE: func(cmd *cobra.Command, args []string) error {
			for _, name := range without {
				if !slices.Contains(image.Optional, name) {
					return badInput(fmt.Errorf("--without %s: the images that can be left out are %s", name, optional))
				}
			}
			if err := image.CheckTarget(args[0]); err != nil {
				return badInput(err)
			}
			return withStore(cmd, func(ctx context.Context, store *image.Store) error {
				m, err := store.SaveBundle(ctx, args[0], version, without)
				if err != nil {
					return err
				}
				info, err := os.Stat(args[0])
				if err != nil {
					return err
				}
				fmt.Fprintf(cmd.OutOrStdout(), "Saved %d images for %s in %s (%.0f MB).\n", len(m.Images), m.Arch, args[0], float64(info.Size())/1e6)
				printMissing(cmd.OutOrStdout(), m)
				fmt.Fprintf(cmd.OutOrStdout(), "On the other machine: dnslab images load %s\n", shellescape.Quote(info.Name()))
				return nil
			})
		},
	}
	cmd.Flags().StringSliceVar(&without, "without", nil, "leave out these `images`, of "+optional+"; clients, with the browsers, is the largest")
	_ = cmd.RegisterFlagCompletionFunc("without", oneOf(image.Optional))
	return cmd
}

func loadImagesCommand() *cobra.Command {
	return &cobra.Command{
		Use:   "load FILE",
		Short: "Load a bundle, after which the lab needs no network",
		Args:  cobra.ExactArgs(1),
		RunE: func(cmd *cobra.Command, args []string) error {
			bundle, err := image.OpenBundle(args[0])
			if err != nil {
				return badInput(err)
			}
			defer bundle.Close()
			return withStore(cmd, func(ctx context.Context, store *image.Store) error {
				if err := store.LoadBundle(ctx, bundle); err != nil {
					return err
				}
				fmt.Fprintf(cmd.OutOrStdout(), "Loaded %d images. Next: %s\n", len(bundle.Images), command.Self("up"))
				printMissing(cmd.OutOrStdout(), bundle.Manifest)
				return nil
			})
		},
	}
}

func printMissing(w io.Writer, m image.Manifest) {
	for _, name := range slices.Sorted(maps.Keys(m.Missing)) {
		fmt.Fprintln(w, shellescape.StripUnsafe("Not in the bundle: "+name+", since "+m.Missing[name]+"."))
	}
}

package cli

import (
	"context"
	"fmt"
	"slices"
	"strings"

	"github.com/docker/go-units"
	"github.com/spf13/cobra"

	"understudy/executor/engine"
	"understudy/images"
	"understudy/internal/text"
)

func (a *app) imagesCommand() *cobra.Command {
	group := a.onEngine(&cobra.Command{Use: "images", Short: "List, build and prune the images of the Docker back end", Example: "  understudy images build go"}, 0, a.listImages)
	list := a.onEngine(&cobra.Command{Use: "list", Short: "Show which images the engine has", Example: "  understudy images list"}, 0, a.listImages)
	group.AddCommand(list, a.buildCommand(), a.pruneCommand())
	return group
}

func (a *app) onEngine(cmd *cobra.Command, mostArgs int, run func(context.Context, *engine.Engine, []string) error) *cobra.Command {
	return a.command(cmd, 0, mostArgs, func(ctx context.Context, args []string) error {
		e, err := engine.Connect(ctx, a.scope)
		if err != nil {
			return err
		}
		defer e.Close()
		return run(ctx, e, args)
	})
}

func (a *app) listImages(ctx context.Context, e *engine.Engine, _ []string) error {
	list, err := e.Images(ctx)
	if err != nil {
		return err
	}
	return a.show(struct {
		Engine string               `json:"engine"`
		Images []engine.ImageStatus `json:"images"`
	}{e.Host, list}, func() {
		for _, i := range list {
			size := ""
			if i.Bytes > 0 {
				size = units.HumanSizeWithPrecision(float64(i.Bytes), 3)
			}
			a.out.printf("%s\n", fmt.Sprintf("%-18s %-9s %7s  %s", i.Tag, i.Status, size, i.Holds))
		}
		a.err.printf("On %s. `understudy images build NAME` builds one, and sandbox.image selects it.\n", e.Host)
	})
}

func (a *app) buildCommand() *cobra.Command {
	var base, network string
	var buildArgs []string
	cmd := a.onEngine(&cobra.Command{
		Use:   "build [NAME]...",
		Short: "Build the base image, and those named: go, node, python, rust, or all",
		Example: `  understudy images build go
  understudy images build --base golang:1.26    # the base image, on one with the toolchain that you need`,
	}, -1, func(ctx context.Context, e *engine.Engine, names []string) error {
		wanted, err := imagesNamed(names)
		if err != nil {
			return err
		}
		have, err := e.Images(ctx)
		if err != nil {
			return err
		}
		for n, i := range wanted {
			opts := engine.BuildOptions{Args: map[string]*string{}, Network: network, Progress: func(text string) { a.err.printf("%s", block(uncoloured(text))) }}
			for _, arg := range buildArgs {
				name, value, ok := strings.Cut(arg, "=")
				if opts.Args[name] = &value; !ok {
					return fmt.Errorf("--build-arg %s has no value; give NAME=VALUE", arg)
				}
			}
			if n == 0 && base != "" {
				opts.Args["BASE"] = &base
			} else if n == 0 && len(wanted) > 1 && have[0].Status != "absent" { // it may have been built on another image
				continue
			}
			a.err.printf("%s\n", styled{yellow, "Building " + i.Tag()})
			if err := e.Build(ctx, i, opts); err != nil {
				return err
			}
		}
		return a.listImages(ctx, e, nil)
	})
	cmd.Flags().StringVar(&base, "base", "", "the Debian or Ubuntu `IMAGE` that the base image starts from")
	cmd.Flags().StringVar(&network, "network", "", "the engine's `NETWORK` for installing packages, such as host")
	cmd.Flags().StringArrayVar(&buildArgs, "build-arg", nil, "`NAME=VALUE`, such as http_proxy or PACKAGES")
	return cmd
}

// uncoloured drops the colour in which a builder sends a step's standard error.
var uncoloured = strings.NewReplacer("\x1b[91m", "", "\x1b[0m", "", "\r\n", "\n", "\r", "\n").Replace

// imagesNamed starts with the base image.
func imagesNamed(names []string) ([]images.Image, error) {
	wanted := images.All()
	if slices.Contains(names, "all") {
		return wanted, nil
	}
	wanted = wanted[:1]
	for _, name := range names {
		i, ok := images.Find(name)
		if !ok {
			return nil, fmt.Errorf("understudy defines no image %q; `understudy images list` shows those that it does", name)
		}
		if !slices.Contains(wanted, i) {
			wanted = append(wanted, i)
		}
	}
	return wanted, nil
}

func (a *app) pruneCommand() *cobra.Command {
	var all bool
	cmd := a.onEngine(&cobra.Command{
		Use:     "prune",
		Short:   "Remove what the back end keeps on the engine, copies of projects included",
		Example: "  understudy images prune",
	}, 0, func(ctx context.Context, e *engine.Engine, _ []string) error {
		done, err := e.Prune(ctx, all)
		if err != nil {
			return err
		}
		return a.show(done, func() {
			a.out.printf("Removed %s, %s and %s.\n", text.Count(done.Images, "image"), text.Count(done.Containers, "container"), text.Count(done.Volumes, "volume"))
			if done.InUse > 0 {
				a.out.printf("Kept %s that containers use; stop their servers, and prune again.\n", text.Count(done.InUse, "image"))
			}
		})
	})
	cmd.Flags().BoolVar(&all, "all", false, "also remove the images that build made")
	return cmd
}

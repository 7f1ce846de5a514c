package cli

import (
	"context"
	"fmt"
	"strings"

	"github.com/spf13/cobra"

	"understudy/internal/app"
	"understudy/internal/text"
)

func init() { register(settingUp, (*ui).imagesCommand) }

func (u *ui) imagesCommand() *cobra.Command {
	group := &cobra.Command{Use: "images", Short: "List, build and prune the images of the Docker back end", Example: "  understudy images build go"}
	list := &cobra.Command{Use: "list", Short: "Show which images the engine has", Example: "  understudy images list"}
	group.AddCommand(u.stateless(list, 0, 0, u.listImages), u.buildCommand(), u.pruneCommand())
	return u.stateless(group, 0, 0, u.listImages)
}

func (u *ui) listImages(ctx context.Context, _ []string) error {
	list, err := u.app.Images(ctx)
	if err != nil {
		return err
	}
	return u.show(list, func() {
		for _, i := range list.Images {
			u.out.printf("%s\n", fmt.Sprintf("%-18s %-9s %7s  %s", i.Tag, i.Status, size(i.Bytes), i.Holds))
		}
		u.err.printf("On %s. `understudy images build NAME` builds one, and sandbox.image selects it.\n", list.Engine)
	})
}

func (u *ui) buildCommand() *cobra.Command {
	var req app.ImageBuild
	var buildArgs []string
	cmd := u.stateless(&cobra.Command{
		Use:   "build [NAME]...",
		Short: "Build the base image, and those named: go, node, python, rust, or all",
		Example: `  understudy images build go
  understudy images build --base golang:1.26    # the base image, on one with the toolchain that you need`,
	}, 0, anyNumber, func(ctx context.Context, names []string) error {
		req.Names = names
		req.Args = map[string]*string{}
		for _, arg := range buildArgs {
			name, value, ok := strings.Cut(arg, "=")
			if !ok {
				return fmt.Errorf("--build-arg %s has no value; give NAME=VALUE", arg)
			}
			req.Args[name] = &value
		}
		req.Tell = func(tag string) { u.err.printf("%s\n", styled{yellow, "Building " + tag}) }
		req.Progress = func(said string) { u.err.printf("%s", block(plainLines(said))) }
		if err := u.app.BuildImages(ctx, req); err != nil {
			return err
		}
		return u.listImages(ctx, nil)
	})
	cmd.Flags().StringVar(&req.Base, "base", "", "the Debian or Ubuntu `IMAGE` that the base image starts from")
	cmd.Flags().StringVar(&req.Network, "network", "", "the engine's `NETWORK` for installing packages, such as host")
	cmd.Flags().StringArrayVar(&buildArgs, "build-arg", nil, "`NAME=VALUE`, such as http_proxy or PACKAGES")
	return cmd
}

// plainLines drops a builder's colours, and gives each redrawing of a line a line of its own.
func plainLines(said string) string {
	return strings.NewReplacer("\r\n", "\n", "\r", "\n").Replace(text.StripEscapes(said))
}

func (u *ui) pruneCommand() *cobra.Command {
	var all bool
	cmd := u.stateless(&cobra.Command{
		Use:     "prune",
		Short:   "Remove what the back end keeps on the engine, copies of projects included",
		Example: "  understudy images prune",
	}, 0, 0, func(ctx context.Context, _ []string) error {
		done, err := u.app.PruneImages(ctx, all)
		if err != nil {
			return err
		}
		return u.show(done, func() {
			u.out.printf("Removed %s, %s and %s.\n", text.Count(done.Images, "image"), text.Count(done.Containers, "container"), text.Count(done.Volumes, "volume"))
			if done.InUse > 0 {
				u.out.printf("Kept %s that containers use; stop their servers, and prune again.\n", text.Count(done.InUse, "image"))
			}
		})
	})
	cmd.Flags().BoolVar(&all, "all", false, "also remove the images that build made")
	return cmd
}

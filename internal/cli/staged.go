package cli

import (
	"context"
	"math"
	"path/filepath"

	"github.com/spf13/cobra"

	"understudy/internal/app"
	"understudy/internal/change"
	"understudy/internal/text"
	"understudy/internal/text/lazy"
)

func init() { register(deciding, (*ui).stagedCommand, (*ui).diffCommand, (*ui).discardCommand) }

func (u *ui) stagedCommand() *cobra.Command {
	return u.command(&cobra.Command{
		Use:     "staged",
		Short:   "List the staged changes, newest first",
		Example: "  understudy staged",
	}, 0, 0, func(ctx context.Context, _ []string) error {
		if u.json {
			listing, err := u.call.Listing(ctx)
			if err != nil {
				return err
			}
			return u.show(listing, nil)
		}
		changes, err := u.call.Staged(ctx)
		if err == nil && len(changes) == 0 {
			u.warn(u.call.Scope.Refused()...)
			u.err.printf("Nothing is staged.\n")
		}
		for _, listed := range changes {
			c := listed.Change
			u.out.printf("%s %s %s\n", styled{bold, shortID(c.ID)}, styled{dim, when(c.CreatedAt.UnixMilli()) + " " + c.Source}, text.Shorten(c.Summary, 80))
			u.out.ops(c.Ops, math.MaxInt)
			u.out.standing(c, listed.Standing)
		}
		return err
	})
}

func (u *ui) diffCommand() *cobra.Command {
	var opts app.DiffOptions
	cmd := &cobra.Command{
		Use:   "diff [ID] [PATH…]",
		Short: "Show a staged change, or the newest, as a patch",
		Long: "Show a staged change, or the newest, as a patch. Each PATH is a file, a folder, a glob or FILE:FIRST-LAST, and narrows it. " +
			"For a PATH that looks like an id, put -- before it.",
		Example: `  understudy diff
  understudy diff 3f2a
  understudy diff --summary 3f2a src`,
		ValidArgsFunction: u.completeID,
	}
	u.command(cmd, 0, anyNumber, func(ctx context.Context, args []string) error {
		ids := 0
		if len(args) > 0 && cmd.ArgsLenAtDash() != 0 && idForm.MatchString(args[0]) {
			ids = 1
		}
		sel, err := u.namedOrNewest(ctx, args[:ids])
		if err != nil {
			return err
		}
		for _, path := range args[ids:] {
			if path, err = filepath.Abs(path); err != nil {
				return err
			}
			opts.Paths = append(opts.Paths, path)
		}
		if u.json {
			return u.showDiffAsJSON(ctx, sel, opts)
		}
		patch, notes, err := u.call.WholeDiff(ctx, sel, opts)
		if err != nil {
			return err
		}
		u.out.patch(patch)
		u.warn(notes...)
		u.err.standing(sel.Change, u.call.Standing(sel))
		return u.out.failure
	})
	cmd.Flags().BoolVar(&opts.AllowProtected, "allow-protected", false, "let git apply the patch though it has files that need review")
	cmd.Flags().BoolVar(&opts.Summary, "summary", false, "show each repeated edit once, with its count, and then all others")
	return cmd
}

var idForm = lazy.Compile(`^[0-9a-fA-F]*$`)

func (u *ui) showDiffAsJSON(ctx context.Context, sel change.Selection, opts app.DiffOptions) error {
	diff, err := u.call.Diff(ctx, sel, opts)
	switch {
	case err != nil:
		return err
	case opts.Summary:
		return u.show(diff.Digest(), nil)
	}
	return u.show(diff, nil)
}

func (u *ui) namedOrNewest(ctx context.Context, args []string) (change.Selection, error) {
	if len(args) > 0 {
		return u.call.Find(ctx, args[0])
	}
	return u.call.Newest(ctx)
}

func (u *ui) discardCommand() *cobra.Command {
	return u.command(&cobra.Command{
		Use:     "discard ID",
		Short:   "Drop a staged change, or one file of it",
		Example: "  understudy discard 3f2a",

		ValidArgsFunction: u.completeID,
	}, 1, 1, func(ctx context.Context, args []string) error {
		result, err := u.call.Discard(ctx, args[0])
		if err != nil {
			return err
		}
		return u.show(result, func() {
			if u.out.printf("Discarded %s.\n", text.Count(result.Files, "file")); result.Remaining > 0 {
				u.out.printf("The change still has %s.\n", text.Count(result.Remaining, "file"))
			}
		})
	})
}

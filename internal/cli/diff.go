package cli

import (
	"bytes"
	"context"
	"errors"
	"os"
	"strconv"
	"strings"

	"github.com/spf13/cobra"

	"understudy/internal/app"
	"understudy/internal/change"
	"understudy/internal/sys/fault"
	"understudy/internal/text"
	"understudy/internal/text/lazy"
)

func init() { register(deciding, (*ui).diffCommand) }

func (u *ui) diffCommand() *cobra.Command {
	var opts app.DiffOptions
	var stat bool
	cmd := &cobra.Command{
		Use:   "diff [ID [ID]] [PATH…]",
		Short: "Show a staged change, or the newest, as a patch",
		Long: "Show a staged change, or the newest, as a patch. With two ids, show how the second change differs from the first. " +
			"Each PATH is a file, a folder, a glob or FILE:FIRST-LAST, and narrows it. For a PATH that looks like an id, put -- before it.",
		Example: `  understudy diff
  understudy diff --stat 3f2a
  understudy diff --summary 3f2a src
  understudy diff 3f2a 91c0`,
		ValidArgsFunction: u.completeID,
	}
	u.command(cmd, 0, anyNumber, func(ctx context.Context, args []string) error {
		sel, paths, err := u.toCompare(ctx, args, cmd.ArgsLenAtDash())
		if err == nil {
			opts.Paths, err = absolute(paths)
		}
		switch {
		case err != nil:
			return err
		case stat:
			return u.showStat(ctx, sel, opts)
		case u.json:
			return u.showDiffAsJSON(ctx, sel, opts)
		}
		return u.showPatch(ctx, sel, opts)
	})
	cmd.Flags().BoolVar(&opts.AllowProtected, "allow-protected", false, "let git apply the patch though it has files that need review")
	cmd.Flags().BoolVar(&opts.Summary, "summary", false, "show each repeated edit once, with its count, and then all others")
	cmd.Flags().BoolVar(&stat, "stat", false, "show only how many lines each file gains and loses")
	cmd.MarkFlagsMutuallyExclusive("stat", "summary")
	return cmd
}

var idForm = lazy.Compile(`^([0-9a-fA-F]*|` + change.Last + `)$`)

// toCompare parts the arguments, of which those from dash on are paths, unless that is negative.
func (u *ui) toCompare(ctx context.Context, args []string, dash int) (sel change.Selection, paths []string, err error) {
	isID := func(i int) bool { return i < len(args) && (dash < 0 || i < dash) && idForm.MatchString(args[i]) }
	if !isID(0) {
		sel, err = u.call.Find(ctx, change.Last)
		return sel, args, err
	}
	if sel, err = u.call.Find(ctx, args[0]); err != nil || !isID(1) {
		return sel, args[1:], err
	}
	second, err := u.call.Find(ctx, args[1])
	if _, missing := os.Lstat(args[1]); missing == nil && errors.Is(err, fault.NotFound) {
		return sel, args[1:], nil
	} else if err != nil {
		return sel, nil, err
	}
	return change.Between(sel, second), args[2:], nil
}

func (u *ui) showPatch(ctx context.Context, sel change.Selection, opts app.DiffOptions) error {
	notes, err := u.printPatch(ctx, sel, opts)
	if err != nil {
		return err
	}
	u.warn(notes...)
	u.err.standing(sel.Change, u.call.Standing(sel))
	return u.out.failure
}

// printPatch gives a pipe all of it, as it comes.
func (u *ui) printPatch(ctx context.Context, sel change.Selection, opts app.DiffOptions) (notes []string, err error) {
	if !u.out.terminal {
		return u.call.WriteDiff(ctx, u.out.stream(), sel, opts)
	}
	var patch bytes.Buffer
	opts.ToRead = true
	notes, err = u.call.WriteDiff(ctx, &patch, sel, opts)
	u.out.patch(patch.Bytes())
	return notes, err
}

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

const statWidth = 30

func (u *ui) showStat(ctx context.Context, sel change.Selection, opts app.DiffOptions) error {
	stat, err := u.call.Stat(ctx, sel, opts.Paths)
	if err != nil {
		return err
	}
	return u.show(stat, func() {
		u.out.stat(stat, len(stat.Files))
		u.err.standing(sel.Change, u.call.Standing(sel))
	})
}

// stat shows up to so many files.
func (s *screen) stat(stat *app.Stat, limit int) {
	files := stat.Files[:min(limit, len(stat.Files))]
	nameWidth, most := 0, statWidth
	for _, f := range files {
		nameWidth, most = max(nameWidth, text.Width(text.OneLine(nearby(f.Path)))), max(most, f.Added+f.Removed)
	}
	marks := func(sign string, lines int) string { return strings.Repeat(sign, (lines*statWidth+most-1)/most) }
	for _, f := range files {
		name := nearby(f.Path)
		s.printf(" %s%s | ", name, strings.Repeat(" ", nameWidth-text.Width(text.OneLine(name))))
		switch lines := f.Added + f.Removed; {
		case f.Binary:
			s.printf("binary\n")
		case lines == 0:
			s.printf("%s, no lines\n", f.Kind)
		default:
			s.printf("%*d %s%s\n", len(strconv.Itoa(most)), lines, styled{green, marks("+", f.Added)}, styled{red, marks("-", f.Removed)})
		}
	}
	if more := len(stat.Files) - len(files); more > 0 {
		s.printf(" and %d more\n", more)
	}
	s.printf(" %s\n", stat.Of(len(stat.Files)))
}

package cli

import (
	"context"
	"fmt"

	"github.com/spf13/cobra"

	"understudy/internal/app"
	"understudy/internal/project/codebase"
	"understudy/internal/text"
)

func init() { register(working, (*ui).searchCommand) }

// likeGrep leaves 1 for a search that finds nothing, or for tests that fail.
var likeGrep = failureCodes{failed: 2, misused: 2}

func (u *ui) searchCommand() *cobra.Command {
	q := codebase.Query{Context: new(0)}
	var at app.Place
	var files, count bool
	cmd := u.command(&cobra.Command{
		Use:   "search TEXT [GLOB]",
		Short: "Search the project, or a staged change, as a model would",
		Long: "Print the lines below the current folder that hold TEXT, in any letter case unless it has a capital. " +
			"What is denied, and what git ignores, is left out. The exit code is 1 if there is none, and 2 after an error.",
		Example: `  understudy search ParseAll
  understudy search -l --on 3f2a ParseAll '*.go'`,
	}, 1, 2, func(ctx context.Context, args []string) (err error) {
		if at.Dir, err = u.here(); err != nil {
			return err
		}
		q.Text, q.Glob, q.Form = args[0], optional(args, 1), codebase.Lines
		if files {
			q.Form = codebase.Files
		} else if count {
			q.Form = codebase.Count
		}
		found, err := u.call.ListCode(ctx, at, q)
		if err != nil {
			return err
		}
		if err := u.show(found, func() { u.showFound(found) }); err != nil || !found.IsEmpty() {
			return err
		}
		return exitCode(1)
	})
	u.exitsWith(cmd, likeGrep)
	flags := cmd.Flags()
	flags.BoolVarP(&q.IsRegex, "regex", "E", false, "take TEXT for a regular expression")
	flags.BoolVarP(&files, "files", "l", false, "print only the files")
	flags.BoolVarP(&count, "count", "c", false, "print only how many lines and files")
	flags.IntVarP(q.Context, "context", "C", 0, "also print `N` lines on each side")
	flags.StringVar(&at.On, "on", "", "apply the staged change `ID` first")
	cmd.MarkFlagsMutuallyExclusive("files", "count")
	return cmd
}

func (u *ui) showFound(found *codebase.Listed) {
	switch {
	case found.Lines != nil:
		u.out.printf("%s", block(*found.Lines))
	case found.Files != nil:
		for _, name := range *found.Files {
			u.out.printf("%s\n", name)
		}
	default:
		u.out.printf("%s in %s\n", text.Count(*found.Total, "line"), text.Count(*found.InFiles, "file"))
	}
	if u.warn(found.Warnings...); found.Truncated {
		u.warn(fmt.Sprintf("that is not all: there are matches in %s; narrow the search", text.Count(*found.InFiles, "file")))
	}
}

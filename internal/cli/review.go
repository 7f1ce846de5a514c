package cli

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"path/filepath"
	"slices"
	"strings"

	"github.com/moby/sys/atomicwriter"
	"github.com/spf13/cobra"

	"understudy/internal/app"
	"understudy/internal/config"
	"understudy/internal/project/check"
	"understudy/internal/reviewbot"
	"understudy/internal/reviewbot/render"
	"understudy/internal/state/job"
)

// reviewCouldNotRun is the exit code of a review that ends in an error.
var reviewCouldNotRun = failureCodes{failed: 2, misused: 2}

func init() { register(reviewing, (*ui).reviewCommand) }

func (u *ui) reviewCommand() *cobra.Command {
	var req reviewbot.Request
	var checks, outputs []string
	var format string
	var measuring strengthFlags
	cmd := &cobra.Command{
		Use:   "review --base REF | --change ID",
		Short: "Review a change: what newly fails, and what a model finds in its diff",
		Long: "Review the work tree against its merge base with REF, or a staged change against the project. Each check runs on both, in containers, and a model reads the diff and writes a test for each suspicion. " +
			"It exits 1 if a check shows a new failure, 2 if something could not be checked, and otherwise 0.",
		Example: `  understudy review --base origin/main --check "go test ./..." --fix
  understudy review --base origin/main --check "npm test" --no-model --output json=/tmp/review.json
  understudy review --change 3f2a`,
	}
	u.exitsWith(cmd, reviewCouldNotRun)
	u.command(cmd, 0, 0, func(ctx context.Context, _ []string) error {
		if u.json {
			format = "json"
		}
		if (req.Base == "") == (req.Change == "") {
			return usageError(cmd, "give either --base or --change")
		}
		for _, given := range append(outputs, format+"=-") {
			if name, file, _ := strings.Cut(given, "="); !slices.Contains(render.Formats, name) || file == "" {
				return usageError(cmd, "--format takes one of "+strings.Join(render.Formats, ", ")+", and --output takes FORMAT=FILE")
			}
		}
		for _, given := range outputs {
			_, file, _ := strings.Cut(given, "=")
			if err := u.call.CheckOutFolder(filepath.Dir(file)); err != nil {
				return err
			}
		}
		for _, command := range checks {
			if strings.TrimSpace(command) == "" || strings.Contains(command, check.FilePlaceholder) {
				return usageError(cmd, "a --check must be a command for the whole repository, with no {file}")
			}
			req.Checks = append(req.Checks, reviewbot.Command{Text: command, Argv: check.ArgvOf(command)})
		}
		dir, err := u.here()
		if req.Dir = dir; err != nil {
			return err
		}
		u.call.Progress = func(p job.Progress) { u.err.printf("%s\n", styled{dim, "· " + p.Message}) }
		req.Strength = measuring.time(u.call)
		report, err := u.call.Review(ctx, req)
		if err != nil {
			return err
		}
		return u.deliver(report, format, outputs)
	})
	flags := cmd.Flags()
	flags.StringVar(&req.Base, "base", "", "the branch or commit that the change is for, as a `REF`")
	flags.StringVar(&req.Change, "change", "", "review the staged change `ID`, in place of the work tree")
	flags.StringArrayVar(&checks, "check", nil, "a `COMMAND` that should exit 0; may be repeated")
	flags.StringVar(&req.FailOn, "fail-on", config.FailOn[0], "`WHICH` findings fail the run: check, reproduced (the model's too, if a test shows them), any or none")
	flags.StringSliceVar(&req.Accept, "accept", nil, "let the finding or gap with this `ID` through; may be repeated")
	flags.BoolVar(&req.Fix, "fix", false, "have the agent try each new failure, and offer the patches that pass")
	flags.IntVar(&req.Attempts, "attempts", 1, "make up to `N` tries at each fix")
	flags.StringVar(&format, "format", "text", "print `FORMAT`: "+strings.Join(render.Formats, ", "))
	flags.StringArrayVar(&outputs, "output", nil, "also write the report, as `FORMAT=FILE`; may be repeated")
	flags.StringArrayVar(&req.Conventions, "conventions", nil, "a `FILE` of the base that holds the project's rules; may be repeated")
	flags.BoolVar(&req.NoModel, "no-model", false, "run only the checks")
	flags.StringVar(&req.Params.Model, "model", "", "the `MODEL` to use")
	flags.StringVar(&req.Provider, "provider", "", "the configured `PROVIDER` to use")
	flags.Var((*seconds)(&req.Timeout), "timeout", "end each run of a check after this `TIME`")
	measuring.addTo(cmd)
	cmd.AddCommand(u.postCommand(), u.serveReviewsCommand())
	return cmd
}

func (u *ui) deliver(report *reviewbot.Report, format string, outputs []string) error {
	data, failed := render.As(format, report, app.Version())
	if json.Valid(data) {
		failed = u.out.json(data[:len(data)-1])
	} else {
		u.out.printf("%s", block(data))
	}
	for _, given := range outputs {
		name, file, _ := strings.Cut(given, "=")
		data, err := render.As(name, report, app.Version())
		failed = errors.Join(failed, cmp.Or(err, atomicwriter.WriteFile(file, data, 0o644))) // not through a link that the change made
	}
	if failed = cmp.Or(failed, u.out.failure); failed != nil {
		return failed
	}
	return exitCode(report.ExitCode)
}

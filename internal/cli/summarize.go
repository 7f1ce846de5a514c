package cli

import (
	"context"
	"fmt"
	"os"
	"slices"

	"github.com/spf13/cobra"

	"understudy/internal/app"
	"understudy/internal/reading"
	"understudy/internal/text"
)

func init() { register(working, (*ui).summarizeCommand) }

func (u *ui) summarizeCommand() *cobra.Command {
	var req reading.SummaryRequest
	var choice app.ModelChoice
	var on string
	pattern := reading.Pattern{Context: new(0)}
	cmd := &cobra.Command{
		Use:   "summarize [FILE…]",
		Short: "Have the local model read files or standard input, and say what is in them",
		Long: "Have the local model read each FILE, or standard input, and give a few lines with checked quotes. " +
			"A FILE may be anywhere, may be gzip, and may end in :FIRST-LAST. It may also be the id of a change or of a saved output. " +
			"The exit code is 1 if one could not be read.",
		Example: `  understudy summarize build.log.gz --ask "Why did it fail?" --pattern 'ERROR|panic'
  journalctl -b | understudy summarize`,
	}
	u.command(cmd, 0, anyNumber, func(ctx context.Context, names []string) error {
		if len(names) == 0 && !isPiped(os.Stdin) {
			return usageError(cmd, "name a file, or pipe text in")
		}
		from, err := u.sources(names)
		if err != nil {
			return err
		}
		from.On, from.Pattern = on, pattern
		u.showProgress()
		result, err := u.call.Summarize(ctx, choice, from, req)
		if u.err.clearStatus(); err != nil {
			return err
		}
		if err := u.show(result, func() { u.showSummaries(result) }); err != nil {
			return err
		}
		if slices.ContainsFunc(result.Summaries, func(s reading.Summary) bool { return s.Error != "" }) {
			return exitCode(1)
		}
		return nil
	})
	flags := cmd.Flags()
	flags.StringVar(&req.Instruction, "ask", "", "the `QUESTION` to answer")
	flags.StringVar(&pattern.Regexp, "pattern", "", "show the model only the lines that match this `REGEXP`")
	flags.IntVarP(pattern.Context, "context", "C", 2, "and `N` lines on each side of those")
	flags.IntVar(&req.MaxSummaryChars, "max-chars", 0, "let a summary have `N` characters, in place of 600")
	flags.StringVar(&on, "on", "", "apply the staged change `ID` first")
	flags.StringVar(&choice.Params.Model, "model", "", "the `MODEL` to use")
	flags.StringVar(&choice.Provider, "provider", "", "the configured `PROVIDER` to use")
	return cmd
}

// sources takes "-", or no name at all, for standard input.
func (u *ui) sources(names []string) (reading.Sources, error) {
	cwd, err := os.Getwd()
	if err != nil {
		return reading.Sources{}, fmt.Errorf("find the working directory: %w", err)
	}
	files := slices.DeleteFunc(slices.Clone(names), func(name string) bool { return name == "-" })
	from, err := u.call.SourcesOf(cwd, files)
	if len(files) < len(names) || len(names) == 0 {
		from.Given = append(from.Given, reading.Given{Name: "stdin", Content: os.Stdin})
	}
	return from, err
}

func (u *ui) showSummaries(result *reading.Summaries) {
	u.warn(result.Warnings...)
	for i, s := range result.Summaries {
		if i > 0 {
			u.out.printf("\n")
		}
		if len(result.Summaries) > 1 {
			u.out.printf("%s\n", styled{bold, nearby(s.Source)})
		}
		if s.Error != "" {
			u.err.printf("%s %s\n", styled{red, "not read:"}, s.Error)
			continue
		}
		u.out.printf("%s\n", block(s.Summary))
		for _, c := range s.Citations {
			if c.Found {
				u.out.printf("  %s %s\n", styled{cyan, fmt.Sprintf("%s:%d:", nearby(c.Path), c.Line)}, c.Quote)
			} else {
				u.out.printf("  %s %s\n", styled{yellow, "not in the text:"}, c.Quote)
			}
		}
		u.warn(s.Warnings...)
		read := s.Coverage.Lines - s.Coverage.UnreadLines
		u.err.printf("%s\n", styled{dim, fmt.Sprintf("%s read %d of %s. Only its quotes are checked.", s.Usage.Model, read, text.Count(s.Coverage.Lines, "line"))})
	}
}

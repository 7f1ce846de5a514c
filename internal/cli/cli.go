// Package cli is understudy's command line. It translates flags to the operations of internal/app, asked
// for with a person's rights, and their results to text. Each file registers its own commands.
package cli

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"log/slog"
	"os"
	"syscall"

	"github.com/spf13/cobra"

	"understudy/internal/app"
	"understudy/internal/sys/fault"
	"understudy/internal/text/advice"
)

// exitCode ends the program with that code and no further message.
type exitCode int

func (c exitCode) Error() string { return fmt.Sprintf("exit code %d", int(c)) }

// Main runs the command line and returns the process's exit code.
func Main() int {
	ctx, u := untilSignalled(), newUI()
	u.out.giveUpAfter(ctx)
	u.err.giveUpAfter(ctx)
	slog.SetDefault(slog.New(slog.NewTextHandler(u.err.to, nil)))
	suspendBetweenWrites()
	defer u.close()
	ctx = app.WithWaits(ctx, func(wait string) { u.err.printf("%s %s\n", styled{yellow, "understudy:"}, wait) })
	cmd, err := u.root().ExecuteContextC(advice.With(ctx, words))
	code, isCode := errors.AsType[exitCode](err)
	if err == nil || isCode {
		return int(code)
	}
	if failed, is := err.(*fs.PathError); !is || failed.Path != os.Stdout.Name() || failed.Err != syscall.EPIPE { //nolint:errorlint // as under `| head`, with no more to say
		u.err.printf("%s %s\n", styled{red, "understudy:"}, block(fault.Advise(words, err).Error()))
	}
	return u.exitCodeOf(cmd, err)
}

// The groups of --help.
const (
	settingUp  = "setup"
	working    = "work"
	deciding   = "changes"
	reviewing  = "review"
	withModels = "models"
	serving    = "serve"
)

var groups = []*cobra.Group{
	{ID: settingUp, Title: "Set up, as in `understudy configure`:"},
	{ID: working, Title: "Do work in a container, as in `understudy run \"Fix the failing test\" --check \"make test\"`:"},
	{ID: deciding, Title: "Read, check and land what was staged, as in `understudy commit 3f2a`:"},
	{ID: reviewing, Title: "Report on a repository, as in `understudy review --base main --check \"make test\"`:"},
	{ID: withModels, Title: "Choose and measure models, as in `understudy models pull qwen3:8b`:"},
	{ID: serving, Title: "Serve a coding agent over MCP, as in `understudy serve --http`:"},
}

// registered holds what makes each top command, by group.
var registered = map[string][]func(*ui) *cobra.Command{}

func register(group string, commands ...func(*ui) *cobra.Command) {
	registered[group] = append(registered[group], commands...)
}

// Commands returns the tree of commands, for their reference.
func Commands() *cobra.Command { return newUI().root() }

func (u *ui) root() *cobra.Command {
	root := &cobra.Command{
		Use:   "understudy",
		Short: "Hand routine work to a local model in a throwaway container, and review it before it lands",
		Example: `  understudy run "Fix the failing test in ./parser" --check "go test ./..."
  understudy diff 3f2a
  understudy commit 3f2a`,
		Version:       app.Version(),
		SilenceErrors: true,
		SilenceUsage:  true,
	}
	root.SetFlagErrorFunc(func(cmd *cobra.Command, err error) error { return usageError(cmd, err.Error()) })
	root.PersistentFlags().StringVar(&u.configFile, "config", "", "the config `FILE`, in YAML or JSON")
	root.PersistentFlags().BoolVar(&u.json, "json", false, "print the result as JSON")
	root.AddGroup(groups...)
	for group, commands := range registered {
		for _, command := range commands {
			cmd := command(u)
			cmd.GroupID = group
			root.AddCommand(cmd)
		}
	}
	root.SetHelpCommandGroupID(settingUp)
	addCompletion(root)
	return root
}

func init() { register(settingUp, (*ui).versionCommand) }

func (u *ui) versionCommand() *cobra.Command {
	cmd := &cobra.Command{Use: "version", Short: "Print the version", Example: "  understudy version"}
	return bare(cmd, 0, 0, func(context.Context, []string) error {
		result := struct {
			Version string `json:"version"`
		}{app.Version()}
		return u.show(result, func() { u.out.printf("understudy version %s\n", result.Version) })
	})
}

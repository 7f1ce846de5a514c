package cli

import (
	"strings"

	"github.com/spf13/cobra"

	"understudy/internal/app"
	"understudy/internal/text"
	"understudy/mcp"
)

// addCompletion adds the command that prints a shell's completion script.
func addCompletion(root *cobra.Command) {
	root.SetCompletionCommandGroupID(settingUp)
	root.InitDefaultCompletionCmd()
	for _, cmd := range root.Commands() {
		if cmd.Name() == "completion" {
			cmd.Example = "  source <(understudy completion bash)"
		}
	}
}

// completeID offers the ids of the staged changes, for a command's first argument.
func (u *ui) completeID(cmd *cobra.Command, args []string, start string) (ids []cobra.Completion, _ cobra.ShellCompDirective) {
	if len(args) > 0 || u.begin(cmd.Context(), app.OneCommand) != nil {
		return nil, cobra.ShellCompDirectiveDefault
	}
	changes, _ := u.call.Changes(cmd.Context()) // the command itself says what is wrong
	for _, c := range changes {
		if strings.HasPrefix(c.ID, start) {
			ids = append(ids, cobra.CompletionWithDesc(c.ID, text.OneLine(text.Shorten(c.Summary, 60))))
		}
	}
	return ids, cobra.ShellCompDirectiveNoFileComp
}

// completeTool offers the names of the tools likewise.
func (u *ui) completeTool(cmd *cobra.Command, args []string, _ string) ([]cobra.Completion, cobra.ShellCompDirective) {
	if len(args) > 0 || u.open(cmd.Context(), app.OneCommand) != nil {
		return nil, cobra.ShellCompDirectiveDefault
	}
	return mcp.New(u.app).ToolNames(), cobra.ShellCompDirectiveNoFileComp
}

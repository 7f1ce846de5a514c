package cli

import (
	"strings"

	"github.com/spf13/cobra"

	"understudy/internal/text"
)

// addCompletion has a shell complete the names of tools and the ids of staged changes.
func (a *app) addCompletion(root *cobra.Command) {
	root.InitDefaultCompletionCmd()
	for _, cmd := range root.Commands() {
		switch cmd.Name() {
		case "completion":
			cmd.Example = "  source <(understudy completion bash)"
		case "call", "diff", "verify", "commit", "discard":
			cmd.ValidArgsFunction = a.complete
		}
	}
}

func (a *app) complete(cmd *cobra.Command, args []string, start string) (words []cobra.Completion, _ cobra.ShellCompDirective) {
	if len(args) > 0 || a.open(cmd.Context()) != nil {
		return nil, cobra.ShellCompDirectiveDefault
	}
	if cmd.Name() == "call" {
		return a.server().ToolNames(), cobra.ShellCompDirectiveNoFileComp
	}
	changes, _ := a.changes.List(cmd.Context(), a.scope) // the command itself says what is wrong
	for _, c := range changes {
		if strings.HasPrefix(c.ID, start) {
			words = append(words, cobra.CompletionWithDesc(c.ID, text.OneLine(text.Shorten(c.Summary, 60))))
		}
	}
	return words, cobra.ShellCompDirectiveNoFileComp
}

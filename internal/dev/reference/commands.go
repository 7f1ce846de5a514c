package reference

import (
	"fmt"
	"slices"
	"strings"

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"

	"understudy/internal/cli"
)

// commands returns cmd and all below it, but for the scripts of each shell.
func commands(cmd *cobra.Command) []*cobra.Command {
	all := []*cobra.Command{cmd}
	if cmd.Name() == "completion" {
		return all
	}
	for _, below := range cmd.Commands() {
		all = append(all, commands(below)...)
	}
	return all
}

func commandsPage() string {
	var page strings.Builder
	root := cli.Commands()
	page.WriteString("# Commands\n\n" + generated + "`understudy COMMAND --help` says the same. Every command takes these flags:\n")
	writeFlags(&page, root)
	for _, group := range root.Groups() {
		job, _, _ := strings.Cut(group.Title, ", as in ")
		fmt.Fprintf(&page, "\n## %s\n", job)
		for _, top := range root.Commands() {
			if top.GroupID != group.ID {
				continue
			}
			for _, cmd := range commands(top) {
				writeCommand(&page, cmd)
			}
		}
	}
	return page.String()
}

func writeCommand(page *strings.Builder, cmd *cobra.Command) {
	usage := strings.TrimSuffix(cmd.UseLine(), " [flags]")
	about := cmd.Short + "."
	if cmd.Long != "" && cmd.Name() != "completion" {
		about = cmd.Long
	}
	fmt.Fprintf(page, "\n### %s\n\n```sh\n", strings.TrimPrefix(cmd.CommandPath(), "understudy "))
	for line := range strings.Lines(cmd.Example + "\n") {
		page.WriteString(strings.TrimLeft(line, " "))
	}
	fmt.Fprintf(page, "```\n\n`%s`\n\n%s\n", usage, prose(about))
	writeFlags(page, cmd)
}

func writeFlags(page *strings.Builder, cmd *cobra.Command) {
	if cmd.HasLocalFlags() {
		page.WriteString("\n| flag | meaning |\n|---|---|\n")
	}
	cmd.LocalFlags().VisitAll(func(flag *pflag.Flag) {
		value, meaning := pflag.UnquoteUsage(flag)
		form := code(strings.TrimSpace("--" + flag.Name + " " + value))
		if flag.Shorthand != "" {
			form = code("-"+flag.Shorthand) + ", " + form
		}
		if !slices.Contains([]string{"", "0", "false", "[]"}, flag.DefValue) {
			meaning += "; by default " + code(flag.DefValue)
		}
		fmt.Fprintf(page, "| %s | %s |\n", form, cell(prose(meaning)))
	})
}

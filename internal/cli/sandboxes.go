package cli

import (
	"context"
	"fmt"
	"strconv"
	"strings"

	"github.com/spf13/cobra"

	"understudy/internal/change"
	"understudy/internal/sandbox/lasting"
	"understudy/internal/text"
)

func init() { register(working, (*ui).sandboxesCommand) }

func (u *ui) sandboxesCommand() *cobra.Command {
	cmd := u.command(&cobra.Command{
		Use:   "sandboxes",
		Short: "List the sandboxes that are open, or stage or close one",
		Example: `  understudy sandboxes
  understudy sandboxes stage dev`,
	}, 0, 0, func(context.Context, []string) error {
		all, err := u.call.Sandboxes()
		if err != nil {
			return err
		}
		result := struct {
			Sandboxes []lasting.Listed `json:"sandboxes"`
		}{all}
		return u.show(result, func() { u.showSandboxes(all) })
	})
	cmd.AddCommand(
		u.stageSandboxCommand("stage", "Stage all that a sandbox has written so far, and let it go on", false),
		u.stageSandboxCommand("close", "End a sandbox, and stage all that it has written", true),
	)
	return cmd
}

func (u *ui) showSandboxes(all []lasting.Listed) {
	if len(all) == 0 {
		u.err.printf("No sandbox is open.\n")
		return
	}
	rows := [][]string{{"name", "opened", "folder", "ports", "pid", "for"}}
	for _, s := range all {
		var ports []string
		for _, p := range s.Ports {
			ports = append(ports, fmt.Sprintf("%d:%d", p.Host, p.Inside))
		}
		rows = append(rows, []string{s.Name, ago(s.OpenedAt), s.Dir, strings.Join(ports, " "), strconv.Itoa(s.PID), text.Shorten(s.Summary, 40)})
	}
	u.out.table(rows...)
}

func (u *ui) stageSandboxCommand(verb, short string, closes bool) *cobra.Command {
	var keep []string
	cmd := u.command(&cobra.Command{Use: verb + " NAME", Short: short, Example: "  understudy sandboxes " + verb + " dev"}, 1, 1, func(ctx context.Context, args []string) error {
		staged, err := u.call.StageSandbox(ctx, args[0], closes, keep)
		if err != nil {
			return err
		}
		return u.show(staged, func() {
			u.warn(staged.Warnings...)
			if u.showStagedWork(ctx, staged.Receipt); staged.Change != nil {
				u.nextSteps(staged.Change, u.call.Standing(change.Selection{Change: staged.Change}))
			}
		})
	})
	cmd.Flags().StringArrayVar(&keep, "keep", nil, keepUsage)
	return cmd
}

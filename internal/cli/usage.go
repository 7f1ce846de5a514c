package cli

import (
	"context"
	"fmt"
	"maps"
	"slices"
	"time"

	"github.com/spf13/cobra"

	"understudy/internal/state/usage"
)

func init() { register(withModels, (*ui).usageCommand) }

func (u *ui) usageCommand() *cobra.Command {
	var days int
	cmd := u.command(&cobra.Command{
		Use:     "usage",
		Short:   "Show what local models have done, and estimate the tokens that this saved",
		Example: "  understudy usage --days 7",
	}, 0, 0, func(ctx context.Context, _ []string) error {
		report, err := u.call.Usage(ctx, days)
		if err != nil {
			return err
		}
		return u.show(report, func() {
			stats, net := report.Stats, report.Net
			if len(stats.ByTool) == 0 {
				u.out.printf("Nothing has been counted yet.\n")
				return
			}
			row := func(name string, t usage.Totals) string {
				return fmt.Sprintf("%-26s %6d %13d %13d %13d %13d", name, t.Calls, t.PromptTokens, t.CompletionTokens, t.DelegatedBytes, t.SentBytes)
			}
			since := "since " + time.UnixMilli(stats.StartedAt).Format(time.DateOnly)
			u.out.printf("%s\n", styled{bold, fmt.Sprintf("%-26s %6s %13s %13s %13s %13s", since, "calls", "prompt tokens", "reply tokens", "bytes read", "bytes sent")})
			for _, name := range slices.Sorted(maps.Keys(stats.ByTool)) {
				u.out.printf("%s\n", row(name, stats.ByTool[name]))
			}
			u.out.printf("%s\n\n", styled{bold, row("total", stats.Totals)})
			u.out.printf("Net: about %d tokens saved (%d read locally, less %d sent to the caller).\n%s\n", net.TokensSaved, net.TokensRead, net.TokensSent, styled{dim, report.Note})
		})
	})
	cmd.Flags().IntVar(&days, "days", 0, "count only the last `N` days")
	return cmd
}

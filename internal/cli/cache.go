package cli

import (
	"context"
	"time"

	"github.com/docker/go-units"
	"github.com/spf13/cobra"
)

func init() { register(settingUp, (*ui).cacheCommand) }

func (u *ui) cacheCommand() *cobra.Command {
	size := func(bytes int64) string { return units.BytesSize(float64(bytes)) }
	cmd := u.command(&cobra.Command{
		Use:     "cache",
		Short:   "Show the build caches that are kept for each project",
		Example: "  understudy cache",
	}, 0, 0, func(context.Context, []string) error {
		all := u.call.Caches()
		return u.show(all, func() {
			if len(all.Projects) == 0 {
				u.out.printf("No build cache is kept.\n")
				return
			}
			rows := [][]string{{"project", "size", "last used"}}
			for _, kept := range all.Projects {
				rows = append(rows, []string{kept.Project, size(kept.Bytes), kept.LastUsed.Format(time.DateTime)})
			}
			u.out.table(rows...)
			u.out.printf("%s of %s (sandbox.cache)\n", size(all.Bytes), size(all.MaxBytes))
		})
	})
	cmd.AddCommand(u.command(&cobra.Command{
		Use:     "clear",
		Short:   "Empty the build caches of all projects",
		Example: "  understudy cache clear",
	}, 0, 0, func(context.Context, []string) error {
		were := u.call.ClearCaches()
		return u.show(were, func() { u.out.printf("Dropped %s of build caches.\n", size(were.Bytes)) })
	}))
	return cmd
}

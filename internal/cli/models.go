package cli

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"strings"

	"github.com/docker/go-units"
	"github.com/spf13/cobra"

	"understudy/internal/model/manage"
	"understudy/internal/state/job"
	"understudy/internal/text"
)

// models is the commands on one provider's models.
type models struct {
	*ui
	provider string
}

func init() { register(withModels, (*ui).modelsCommand) }

func (u *ui) modelsCommand() *cobra.Command {
	m := &models{ui: u}
	cmd := u.command(&cobra.Command{Use: "models", Short: "List, find, pull, choose and delete models", Example: "  understudy models\n  understudy models pull qwen3:8b"}, 0, 0, m.list)
	cmd.PersistentFlags().StringVar(&m.provider, "provider", "", "the configured `PROVIDER` to use")
	cmd.AddCommand(u.command(&cobra.Command{Use: "list", Short: "List the installed models", Example: "  understudy models list"}, 0, 0, m.list), m.pull(), m.search(), m.recommend(), m.remove(), m.prune())
	return cmd
}

func size(bytes int64) string {
	if bytes == 0 {
		return ""
	}
	return units.HumanSizeWithPrecision(float64(bytes), 3)
}

func (m *models) list(ctx context.Context, _ []string) error {
	listing, err := m.call.Models(ctx, m.provider)
	if err != nil {
		return err
	}
	return m.show(listing, func() {
		rows := [][]string{{"model", "size", "parameters", "context", "abilities"}}
		for _, one := range listing.Models {
			if one.Cloud {
				one.Capabilities = append(one.Capabilities, "cloud")
			}
			rows = append(rows, []string{
				one.ID, size(one.SizeBytes), one.ParameterSize + " " + one.Quantization, strings.TrimPrefix(fmt.Sprint(one.ContextLength), "0"),
				cmp.Or(one.Error, strings.Join(one.Capabilities, ", ")),
			})
		}
		if len(rows) == 1 {
			m.out.printf("No model is installed. `understudy models search WORDS` finds some.\n")
		} else {
			m.out.table(rows...)
		}
	})
}

func (m *models) pull() *cobra.Command {
	var insecure bool
	cmd := m.command(&cobra.Command{Use: "pull MODEL", Short: "Have Ollama download a model", Example: "  understudy models pull qwen3:8b"}, 1, 1, func(ctx context.Context, args []string) error {
		pulled, err := m.pullModel(ctx, m.provider, args[0], insecure)
		if err != nil {
			return err
		}
		return m.show(pulled, func() { m.out.printf("Pulled %s.\n", pulled.Model) })
	})
	cmd.Flags().BoolVar(&insecure, "insecure", false, "allow a private registry on plain HTTP")
	return cmd
}

func (u *ui) pullModel(ctx context.Context, provider, name string, insecure bool) (*manage.Pulled, error) {
	defer u.err.clearStatus()
	var last string
	u.call.Progress = func(p job.Progress) {
		switch {
		case u.err.colour && p.Total > 0:
			u.err.showStatus(fmt.Sprintf("%s %3d%% of %s  %s", bar(p.Completed, p.Total, 24), p.Completed*100/p.Total, size(p.Total), p.Message))
		case u.err.colour:
			u.err.showStatus(p.Message)
		case p.Message != last:
			u.err.printf("%s\n", p.Message)
		}
		last = p.Message
	}
	return u.call.PullModel(ctx, provider, name, insecure)
}

func (m *models) search() *cobra.Command {
	var category string
	var limit int
	cmd := m.command(&cobra.Command{Use: "search WORDS…", Short: "Search Ollama's public library", Example: "  understudy models search coder --category tools"}, 1, anyNumber, func(ctx context.Context, args []string) error {
		found, err := m.call.SearchModels(ctx, m.provider, strings.Join(args, " "), category, limit)
		if err != nil {
			return err
		}
		return m.show(found, func() {
			if m.warn(found.Warning); len(found.Results) == 0 {
				m.out.printf("No model matches.\n")
			}
			for _, r := range found.Results {
				facts := append(r.Sizes, r.Capabilities...)
				if r.Installed {
					facts = append(facts, "installed")
				}
				m.out.printf("%s  %s\n  %s\n", styled{bold, r.Name}, styled{dim, strings.Join(facts, ", ")}, r.Description)
			}
		})
	})
	cmd.Flags().StringVar(&category, "category", "", "only one `KIND`: tools, thinking, vision, embedding or cloud")
	cmd.Flags().IntVar(&limit, "limit", 12, "show up to `N`")
	return cmd
}

func (m *models) recommend() *cobra.Command {
	var c manage.Choice
	cmd := m.command(&cobra.Command{Use: "recommend", Short: "Rank the installed models by what fits, and by their eval", Example: "  understudy models recommend --apply"}, 0, 0, func(ctx context.Context, _ []string) error {
		c.Provider = m.provider
		r, err := m.call.RecommendModel(ctx, c)
		if err != nil {
			return err
		}
		return m.show(r, func() {
			if m.warn(r.Warning); r.Recommended == nil {
				return
			}
			rows := [][]string{{"model", "fit", "why"}}
			for _, one := range r.Ranked {
				rows = append(rows, []string{one.ID, one.Fit, one.Reason})
			}
			if m.out.table(rows...); r.BudgetMB != nil {
				m.out.printf("\nThe budget is %d MB: %s.", *r.BudgetMB, r.BudgetSource)
			}
			if r.Applied != "" {
				m.out.printf("\n%s is now the default, in %s.\n", r.Applied, m.call.Config.Path)
			} else {
				m.out.printf("\nRecommended: %s. --apply saves it as the default.\n", *r.Recommended)
			}
		})
	})
	cmd.Flags().Int64Var(&c.BudgetMB, "budget-mb", 0, "size against so many `MB`, in place of what is found")
	cmd.Flags().BoolVar(&c.Apply, "apply", false, "save the best as the default model")
	cmd.Flags().StringVar(&c.Model, "model", "", "with --apply, save this `MODEL`")
	return cmd
}

func (m *models) remove() *cobra.Command {
	var force bool
	cmd := m.command(&cobra.Command{Use: "rm MODEL", Short: "Delete a model for good", Example: "  understudy models rm llama3.1:8b"}, 1, 1, func(ctx context.Context, args []string) error {
		deleted, err := m.call.DeleteModel(ctx, m.provider, args[0], force)
		if err != nil {
			return err
		}
		return m.show(deleted, func() { m.out.printf("Deleted %s.\n", deleted.Deleted) })
	})
	cmd.Flags().BoolVar(&force, "force", false, "even if it is the default, or loaded")
	return cmd
}

func (m *models) prune() *cobra.Command {
	var rules manage.Rules
	var yes bool
	cmd := m.command(&cobra.Command{Use: "prune", Short: "Show the models that no rule keeps, and with --yes delete them", Example: "  understudy models prune --keep-recent 2"}, 0, 0, func(ctx context.Context, _ []string) error {
		r, err := m.call.PruneModels(ctx, m.provider, rules, !yes)
		if err != nil {
			return err
		}
		err = m.show(r, func() {
			rows := [][]string{{"model", "", "why"}}
			for _, one := range r.Kept {
				rows = append(rows, []string{one.ID, "kept", one.Reason})
			}
			for _, one := range r.Candidates {
				rows = append(rows, []string{one.ID, "to delete", one.Reason})
			}
			for _, name := range r.Deleted {
				rows = append(rows, []string{name, "deleted", ""})
			}
			m.out.table(rows...)
			if m.warn(r.Warnings...); yes {
				m.out.printf("\nDeleted %s, of up to %.2f GB.\n", text.Count(len(r.Deleted), "model"), *r.FreedGB)
			} else {
				m.out.printf("\nNothing was deleted. --yes deletes %s, of up to %.2f GB.\n", text.Count(len(r.Candidates), "model"), *r.WouldFreeGB)
			}
		})
		if len(r.Errors) > 0 {
			return errors.New(strings.Join(r.Errors, "\n"))
		}
		return err
	})
	flags := cmd.Flags()
	flags.BoolVar(&yes, "yes", false, "delete them")
	flags.StringSliceVar(&rules.Keep, "keep", nil, "a `MODEL` to keep; may be repeated")
	flags.IntVar(&rules.KeepRecent, "keep-recent", 0, "keep the newest `N`")
	flags.Float64Var(&rules.MaxAgeDays, "max-age-days", 0, "keep those pulled within `N` days")
	flags.Float64Var(&rules.UnusedDays, "unused-days", 0, "keep those that understudy used within `N` days, or never")
	return cmd
}

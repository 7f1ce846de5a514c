package manage

import (
	"context"
	"fmt"
	"slices"
	"strings"
	"time"

	"understudy/internal/config"
	"understudy/internal/model"
	"understudy/internal/text/advice"
)

// protected returns why a model must stay, or "". One server may have several addresses, so the default of
// every provider counts; and so do those in the config file as it is now, which another process may have changed.
func (l *Library) protected(ctx context.Context, s shelf) func(name string) string {
	configs := []*config.Config{l.settings.Now()}
	if saved, err := configs[0].Reread(); err == nil {
		configs = append(configs, saved)
	}
	var defaults, unranked []string
	for _, cfg := range configs {
		defaults = append(defaults, cfg.Worker.Model)
		for name := range cfg.Providers {
			p, _ := cfg.Provider(name) // it is there
			if defaults = append(defaults, p.DefaultModel); p.DefaultModel != "" || p.Server() != s.provider.Server() {
				continue
			}
			budget, scores := l.Advise(ctx, l.providers().Of(p))
			if ranked := model.Rank(s.installed, budget, scores); len(ranked) > 0 {
				defaults = append(defaults, ranked[0].ID)
			}
			for _, m := range s.installed {
				if m.Error != "" {
					unranked = append(unranked, m.ID)
				}
			}
		}
	}
	return func(name string) string {
		switch {
		case slices.ContainsFunc(defaults, func(d string) bool { return model.Same(d, name) }):
			return "it is the default model"
		case s.isLoaded(name):
			return "it is loaded"
		case slices.Contains(unranked, name):
			return "its details could not be read, so it may be the default model"
		}
		return ""
	}
}

// Deleted is the outcome of Delete.
type Deleted struct {
	Provider string `json:"provider"`
	Deleted  string `json:"deleted"`
}

// Delete removes a model for good. One that is the default, or loaded, needs force.
func (l *Library) Delete(ctx context.Context, provider, name string, force bool) (*Deleted, error) {
	s, err := l.shelf(ctx, provider)
	if err == nil {
		name, err = s.find(name)
	}
	if err != nil {
		return nil, err
	}
	if !force {
		if why := l.protected(ctx, s)(name); why != "" {
			return nil, fmt.Errorf("%s was not deleted, as %s; force (--force) deletes it all the same", name, why)
		}
	}
	return &Deleted{s.provider.Name, name}, s.Delete(ctx, name)
}

// Rules say which models a prune keeps, besides the default and those that are loaded. Zero is no rule.
type Rules struct {
	Keep       []string
	KeepRecent int     // the newest so many
	MaxAgeDays float64 // those pulled since
	UnusedDays float64 // those used since, and those with no record of use
}

// Judged is a model, and why it goes or stays.
type Judged struct {
	ID         string    `json:"id"`
	SizeBytes  int64     `json:"sizeBytes,omitempty"`
	ModifiedAt time.Time `json:"modifiedAt,omitzero"`
	Reason     string    `json:"reason"`
}

// Pruned is what a prune did or, in a dry run, would do. Its sizes are upper bounds, as models may share layers.
type Pruned struct {
	Provider       string               `json:"provider"`
	DryRun         bool                 `json:"dry_run"`
	Candidates     []Judged             `json:"candidates,omitzero"`
	Deleted        []string             `json:"deleted,omitzero"`
	Kept           []Judged             `json:"kept"`
	WouldFreeBytes *int64               `json:"wouldFreeBytes,omitempty"`
	WouldFreeGB    *float64             `json:"would_free_gb,omitempty"`
	FreedGB        *float64             `json:"freed_gb,omitempty"`
	LastUsed       map[string]time.Time `json:"last_used,omitempty"`
	Errors         []string             `json:"errors,omitempty"`
	Warnings       []string             `json:"warnings,omitempty"`
}

// Prune deletes every model that no rule keeps.
func (l *Library) Prune(ctx context.Context, provider string, rules Rules, dryRun bool) (*Pruned, error) {
	if rules.KeepRecent < 0 || rules.MaxAgeDays < 0 || rules.UnusedDays < 0 {
		name := advice.Of(ctx).Name
		return nil, fmt.Errorf("%s, %s and %s must be 0 or more", name("keep_recent"), name("max_age_days"), name("unused_days"))
	}
	s, err := l.shelf(ctx, provider)
	if err != nil {
		return nil, err
	}
	used, _, err := l.records(ctx, s.provider)
	if err != nil {
		return nil, err
	}
	r, protected := &Pruned{Provider: s.provider.Name, DryRun: dryRun, Candidates: []Judged{}, Kept: []Judged{}, LastUsed: map[string]time.Time{}}, l.protected(ctx, s)
	for i, m := range s.installed {
		at, known := used[model.Canonical(m.ID)]
		if known {
			r.LastUsed[m.ID] = at
		}
		if why := protected(m.ID); why != "" {
			r.Kept = append(r.Kept, Judged{ID: m.ID, Reason: why})
		} else if why, keep := rules.judge(m, i, at); keep {
			r.Kept = append(r.Kept, Judged{ID: m.ID, Reason: why})
		} else {
			r.Candidates = append(r.Candidates, Judged{m.ID, m.SizeBytes, m.ModifiedAt, why})
		}
	}
	r.Warnings = s.unknown(rules.Keep)
	var gone []string
	for _, c := range r.Candidates {
		gone = append(gone, c.ID)
	}
	if dryRun {
		r.WouldFreeBytes, r.WouldFreeGB = new(s.freed(gone)), new(model.Gigabytes(s.freed(gone)))
		return r, nil
	} else if len(r.Warnings) > 0 {
		return nil, fmt.Errorf("nothing was deleted: %s", strings.Join(r.Warnings, "; "))
	}
	r.Candidates, r.LastUsed, r.Deleted = nil, nil, []string{}
	for _, name := range gone {
		if err := s.Delete(ctx, name); err != nil {
			r.Errors = append(r.Errors, name+": "+err.Error())
		} else {
			r.Deleted = append(r.Deleted, name)
		}
	}
	r.FreedGB = new(model.Gigabytes(s.freed(r.Deleted)))
	return r, nil
}

// judge takes a model's place among the newest, and its last use, which may be zero.
func (r Rules) judge(m model.Installed, place int, used time.Time) (why string, keep bool) {
	pulled, unused := time.Since(m.ModifiedAt).Hours()/24, time.Since(used).Hours()/24
	switch {
	case slices.ContainsFunc(r.Keep, func(name string) bool { return model.Same(name, m.ID) }):
		return "it is in keep", true
	case place < r.KeepRecent:
		return fmt.Sprintf("it is among the newest %d", r.KeepRecent), true
	case pulled < r.MaxAgeDays:
		return fmt.Sprintf("it was pulled %.0f days ago", pulled), true
	case r.UnusedDays > 0 && used.IsZero():
		return "there is no record of its use", true
	case r.UnusedDays > 0:
		return fmt.Sprintf("it was last used %.0f days ago", unused), unused < r.UnusedDays
	}
	return fmt.Sprintf("no rule keeps it; it was pulled %.0f days ago", pulled), false
}

// unknown names each model to keep that is not installed: the one that was meant would be deleted.
func (s shelf) unknown(keep []string) (warnings []string) {
	for _, name := range keep {
		if _, err := s.find(name); err != nil {
			warnings = append(warnings, fmt.Sprintf("keep has %q, which is not installed; give each whole name as it is listed, or leave it out", name))
		}
	}
	return warnings
}

// freed counts a model once, however many names it has, and not at all while one of them stays.
func (s shelf) freed(gone []string) (bytes int64) {
	counted := map[string]bool{}
	for _, m := range s.installed {
		counted[m.Digest] = counted[m.Digest] || !slices.Contains(gone, m.ID)
	}
	for _, m := range s.installed {
		if slices.Contains(gone, m.ID) && (!counted[m.Digest] || m.Digest == "") {
			bytes, counted[m.Digest] = bytes+m.SizeBytes, true
		}
	}
	return bytes
}

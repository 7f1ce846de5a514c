package manage

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"

	"golang.org/x/sync/errgroup"

	"understudy/internal/model"
	"understudy/internal/model/ollamasite"
	"understudy/internal/sys/bounded"
)

// Found is the registry's answer to a search.
type Found struct {
	Registry string             `json:"registry"`
	Results  []ollamasite.Model `json:"results"`
	Warning  string             `json:"warning,omitempty"`
}

// installedNames returns canonical names, or else a warning: a search is of use with the provider down.
func (l *Library) installedNames(ctx context.Context, provider string) (names []string, warning string) {
	listing, err := l.List(ctx, provider)
	if err != nil {
		return nil, "what is installed is not known: " + err.Error()
	}
	for _, m := range listing.Models {
		names = append(names, model.Canonical(m.ID))
	}
	return names, ""
}

// Search looks for models in the public registry.
func (l *Library) Search(ctx context.Context, provider, query, category string, limit int) (*Found, error) {
	if limit < 0 || limit > 25 {
		return nil, errors.New("limit must be from 1 to 25")
	}
	reg := ollamasite.Registry(l.settings.Now().Registry)
	results, err := reg.Search(ctx, strings.TrimSpace(query), category, cmp.Or(limit, 12))
	if err != nil {
		return nil, err
	}
	names, warning := l.installedNames(ctx, provider)
	for i, m := range results {
		results[i].Installed = slices.ContainsFunc(names, func(name string) bool { return strings.HasPrefix(name+":", model.Canonical(m.Name)+":") })
	}
	return &Found{reg.Site, results, warning}, nil
}

// Tags is the versions of a model that can be pulled.
type Tags struct {
	Model   string `json:"model"`
	Tags    []Tag  `json:"tags"`
	Warning string `json:"warning,omitempty"`
}

// Tag is one of them.
type Tag struct {
	Tag       string  `json:"tag"`
	FullName  string  `json:"fullName"`
	SizeBytes int64   `json:"sizeBytes,omitempty"`
	SizeGB    float64 `json:"size_gb,omitempty"`
	Installed bool    `json:"installed"`
}

// Tags lists a model's tags, each with its size if that is asked for.
func (l *Library) Tags(ctx context.Context, provider, name string, withSizes bool, limit int) (*Tags, error) {
	if limit < 0 || limit > 50 {
		return nil, errors.New("limit must be from 1 to 50")
	}
	reg := ollamasite.Registry(l.settings.Now().Registry)
	name, _, _ = strings.Cut(strings.TrimSpace(name), ":")
	tags, err := reg.Tags(ctx, name)
	if err != nil {
		return nil, err
	}
	installed, warning := l.installedNames(ctx, provider)
	result, warnings := &Tags{Model: name, Tags: make([]Tag, min(len(tags), cmp.Or(limit, 30)))}, []string{warning}
	if len(result.Tags) < len(tags) {
		warnings = append(warnings, fmt.Sprintf("these are the first %d of %d tags", len(result.Tags), len(tags)))
	}
	var group errgroup.Group
	group.SetLimit(6)
	for i := range result.Tags {
		t := &result.Tags[i]
		t.Tag, t.FullName = tags[i], name+":"+tags[i]
		if t.Installed = slices.Contains(installed, model.Canonical(t.FullName)); withSizes {
			group.Go(func() (err error) {
				defer bounded.CatchPanic(&err)
				t.SizeBytes, err = reg.Size(ctx, name, t.Tag)
				t.SizeGB = model.Gigabytes(t.SizeBytes)
				return err
			})
		}
	}
	if err := group.Wait(); err != nil {
		warnings = append(warnings, "some sizes are missing: "+err.Error())
	}
	result.Warning = strings.TrimPrefix(strings.Join(warnings, "; "), "; ")
	return result, nil
}

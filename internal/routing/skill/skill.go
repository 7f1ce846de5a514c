// Package skill finds the SKILL.md files that suit a goal. It runs none of them.
package skill

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"path/filepath"
	"slices"
	"strings"

	"understudy/executor"
	"understudy/internal/config"
	"understudy/internal/sandbox"
	"understudy/internal/sys/bounded"
	"understudy/internal/text"
	"understudy/internal/text/lazy"
	"understudy/internal/text/rank"
	"understudy/policy"
)

// Catalog is the skills in some folders.
type Catalog struct {
	skills   []skill
	warnings []string
}

type skill struct {
	Name, Description, Layer, Command string
	Tags, Triggers                    config.Names

	path, body string
}

const (
	maxSkills     = 2000 // in one folder
	maxSkillBytes = 256 << 10
)

// Load reads the skills below the named folders or, with none, in all the roots and in the config's skill_dirs. No other folder may be named.
func Load(ctx context.Context, box *sandbox.Sandbox, cfg *config.Config, scope *policy.Scope, named []string) (*Catalog, error) {
	if len(named) > 20 {
		return nil, errors.New("roots may have 20 items")
	} else if len(named) == 0 {
		named = slices.Concat(scope.Tops(), cfg.SkillDirs)
	}
	c := &Catalog{}
	for _, name := range named {
		within := scope
		dir, err := scope.Resolve(name)
		for _, allowed := range cfg.SkillDirs {
			if allowed = policy.RealPath(allowed); err != nil && policy.Within(allowed, dir) {
				within = scope.Narrow(allowed)
				_, err = within.Resolve(dir)
			}
		}
		if err != nil {
			return nil, fmt.Errorf("%w, or to skill_dirs", err)
		}
		if err := c.add(ctx, box, within, dir); err != nil && len(named) == 1 {
			return nil, err
		} else if err != nil {
			c.warnings = append(c.warnings, fmt.Sprintf("%s was not searched: %v", dir, err))
		}
	}
	return c, ctx.Err()
}

func (c *Catalog) add(ctx context.Context, box *sandbox.Sandbox, scope *policy.Scope, dir string) error {
	session, err := box.Open(ctx, scope, dir)
	if err != nil {
		return err
	}
	defer session.End()
	found, err := session.Search(ctx, executor.Query{Path: dir, Names: true, Named: map[string]bool{"SKILL.md": true}, Ignored: true, Max: maxSkills})
	if found.More {
		c.warnings = append(c.warnings, fmt.Sprintf("only the first %d skills in %s were read", maxSkills, dir))
	}
	for _, m := range found.Matches {
		if content, size, err := session.ReadText(ctx, m.Path); err != nil {
			c.warnings = append(c.warnings, err.Error())
		} else if size > maxSkillBytes {
			c.warnings = append(c.warnings, fmt.Sprintf("%s is past the limit of %d KiB, and was left out", m.Path, maxSkillBytes>>10))
		} else if !slices.ContainsFunc(c.skills, func(s skill) bool { return s.path == m.Path }) {
			c.skills = append(c.skills, c.parse(m.Path, content))
		}
	}
	return err
}

var frontMatter = lazy.Compile(`(?s)\A---\s*?\n(.*?)\n---\s*?(?:\n|\z)`)

func (c *Catalog) parse(path, content string) (s skill) {
	s.path, s.body = path, content
	if m := frontMatter.FindStringSubmatch(content); m != nil {
		if err := bounded.UnmarshalYAML(m[1], &s); err != nil { // its words still count, as the body's
			c.warnings = append(c.warnings, fmt.Sprintf("the front matter of %s is not valid YAML: %s", path, text.Shorten(err.Error(), 150)))
		} else {
			s.body = content[len(m[0]):]
		}
	}
	s.Name, s.Description = cmp.Or(s.Name, filepath.Base(filepath.Dir(path))), text.Shorten(strings.TrimSpace(s.Description), 400)
	return s
}

const leastScore = 0.08

func (c *Catalog) best(query string, n int) []rank.Hit[skill] {
	hits := rank.Best(query, c.skills, func(s skill) rank.Text {
		return rank.Text{Title: strings.Join(slices.Concat([]string{s.Name}, s.Tags, s.Triggers), " "), Summary: s.Description, Body: s.body}
	})
	hits = slices.DeleteFunc(hits, func(h rank.Hit[skill]) bool { return h.Score < leastScore })
	return hits[:min(len(hits), n)]
}

func why(hit rank.Hit[skill]) string { return "it has the words: " + strings.Join(hit.Words, ", ") }

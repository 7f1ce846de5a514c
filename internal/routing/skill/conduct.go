package skill

import (
	"cmp"
	"errors"
	"slices"
	"strings"

	"understudy/internal/routing"
)

// Plan is the skills for a goal, in the order in which to use them.
type Plan struct {
	Goal        string         `json:"goal"`
	Effort      routing.Effort `json:"effort"`
	Steps       []Step         `json:"steps"`
	LocalFirst  bool           `json:"local_first"`
	CloudTokens int            `json:"cloud_tokens"`
	Warnings    []string       `json:"warnings,omitempty"`
}

// Step is one skill of a Plan.
type Step struct {
	Order      int    `json:"order"`
	Layer      string `json:"layer"`
	Capability string `json:"capability"`
	Local      bool   `json:"local"`   // a local model may do it
	Command    string `json:"command"` // the skill's own word, or where to read it
	Why        string `json:"why"`
}

var layers = []string{"SENSE", "DECIDE", "ACT", "REMEMBER", "GOVERN", "DEPLOY"}

const maxSteps = 6

// Conduct orders the best skills by the layer in their front matter, by default ACT.
func (c *Catalog) Conduct(goal string) (*Plan, error) {
	if strings.TrimSpace(goal) == "" || len(goal) > 2000 {
		return nil, errors.New("goal must be a few sentences")
	}
	p := &Plan{Goal: goal, Effort: routing.Rate(goal, ""), Steps: []Step{}, Warnings: c.warnings}
	for _, hit := range c.best(goal, maxSteps) {
		s, layer := hit.Item, strings.ToUpper(strings.TrimSpace(hit.Item.Layer))
		if !slices.Contains(layers, layer) {
			layer = "ACT"
		}
		local := max(p.Effort.Tier, routing.Rate(s.Description, "").Tier) < routing.Standard
		p.Steps = append(p.Steps, Step{Layer: layer, Capability: s.Name, Local: local, Command: cmp.Or(s.Command, "read "+s.path), Why: why(hit)})
	}
	slices.SortStableFunc(p.Steps, func(a, b Step) int { return slices.Index(layers, a.Layer) - slices.Index(layers, b.Layer) })
	for i := range p.Steps {
		p.Steps[i].Order = i + 1
	}
	if p.LocalFirst = p.Effort.Tier < routing.Standard; len(p.Steps) == 0 {
		p.Warnings = append(p.Warnings, "no SKILL.md in the roots or in skill_dirs suits that goal")
	}
	return p, nil
}

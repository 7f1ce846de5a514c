package skill

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"slices"
	"strings"

	"understudy/internal/model"
	"understudy/internal/routing"
	"understudy/internal/state/output"
	"understudy/internal/text"
)

// Match is a skill that suits a query.
type Match struct {
	Name        string  `json:"name"`
	Score       float64 `json:"score"`
	Why         string  `json:"why"`
	Description string  `json:"description"`
	Path        string  `json:"path"`
	Tokens      int     `json:"tokens_est"`
}

// Found is the best skills for a query.
type Found struct {
	Query       string   `json:"query"`
	CatalogSize int      `json:"catalog_size"`
	Tier        string   `json:"tier"` // FREE, or LOCAL if a model ordered them
	CloudTokens int      `json:"cloud_tokens"`
	Matches     []Match  `json:"matches"`
	Warnings    []string `json:"warnings,omitempty"`
}

// Find returns the n best, by default 5.
func (c *Catalog) Find(query string, n int) (*Found, error) {
	if n < 0 || n > 50 || strings.TrimSpace(query) == "" || len(query) > 2000 {
		return nil, errors.New("query must be a few words, and top_k from 1 to 50")
	}
	f := &Found{Query: query, CatalogSize: len(c.skills), Tier: routing.Free.String(), Matches: []Match{}, Warnings: c.warnings}
	for _, hit := range c.best(query, cmp.Or(n, 5)) {
		f.Matches = append(f.Matches, Match{hit.Item.Name, hit.Score, why(hit), hit.Item.Description, hit.Item.path, text.Tokens(hit.Item.body)})
	}
	return f, nil
}

// Reorder has a model put the matches in order. It can add and drop none, and if it fails they stay as they are.
func (f *Found) Reorder(ctx context.Context, router *routing.Router) {
	if len(f.Matches) < 2 {
		return
	}
	prompt := "Order these skills by how well they suit the goal, the best first. Reply in JSON, with their numbers.\nGoal: " + f.Query
	for i, m := range f.Matches {
		quoted, _ := output.Marshal(m.Name + ": " + m.Description) // a string always is
		prompt += fmt.Sprintf("\n%d. %s", i+1, quoted)
	}
	answer, err := router.AskLocal(ctx, model.Request{
		MaxTokens: 400,
		Messages:  []model.Message{{Role: model.User, Content: prompt}},
		Format: fmt.Appendf(nil, `{"type":"object","properties":{"order":{"type":"array","maxItems":%d,"items":{"type":"integer","minimum":1,"maximum":%[1]d}}},"required":["order"]}`,
			len(f.Matches)),
	})
	var reply struct{ Order []int }
	if err == nil {
		err = json.Unmarshal([]byte(answer.Content), &reply)
	}
	if err != nil {
		f.Warnings = append(f.Warnings, "they are in the order of their words, since no model ordered them: "+err.Error())
		return
	}
	var ordered []Match
	for i := range f.Matches {
		reply.Order = append(reply.Order, i+1)
	}
	for _, n := range reply.Order {
		if n >= 1 && n <= len(f.Matches) && !slices.Contains(ordered, f.Matches[n-1]) {
			ordered = append(ordered, f.Matches[n-1])
		}
	}
	f.Matches, f.Tier = ordered, routing.Local.String()
}

package outcomes

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"

	"understudy/internal/model"
	"understudy/internal/text"
)

// Advice is the cheapest route that has done well on like tasks. Nothing acts on it but its caller.
type Advice struct {
	Status         string      `json:"status"` // gated, collecting, abstain or suggest
	Recommendation *string     `json:"recommendation"`
	Strength       float64     `json:"evidence_strength"`
	Reason         string      `json:"reason"`
	Model          string      `json:"model,omitempty"` // whose checks counted
	Samples        int         `json:"verified_samples"`
	NeighborCount  int         `json:"neighbor_count"`
	Candidates     []Candidate `json:"candidates"`
	Neighbors      []Neighbor  `json:"neighbors"`
	ShadowOnly     bool        `json:"shadow_only"`
	Acted          bool        `json:"acted"`
	Calibrated     bool        `json:"calibrated"`
	HumanGate      bool        `json:"human_gate"`
}

// Candidate is how one route did among the neighbours.
type Candidate struct {
	Route      string   `json:"route"`
	Support    int      `json:"support"`
	Quality    float64  `json:"weighted_quality"`
	PassRate   float64  `json:"weighted_pass_rate"`
	Similarity float64  `json:"mean_similarity"`
	DurationMs *float64 `json:"mean_duration_ms"`
	CostUSD    *float64 `json:"mean_cost_usd"`
	Tokens     *float64 `json:"mean_tokens"`
}

// Neighbor is the record of a like task.
type Neighbor struct {
	ID         string  `json:"id"`
	Similarity float64 `json:"similarity"`
	Route      string  `json:"route"`
	Verdict    string  `json:"verdict"`
	VerifiedBy string  `json:"verified_by"`

	claim Claim
}

const (
	leastSamples    = 5
	leastNeighbors  = 3
	leastSimilarity = 0.08
	leastSupport    = 2
	leastQuality    = 0.72
)

// Advise looks at the k nearest records. Of the server's own, only those of one model count: the named one, or else the last that was used.
func (l *Ledger) Advise(ctx context.Context, p Project, task Task, k int, modelName string) (*Advice, error) {
	task, err := task.checked()
	if err != nil {
		return nil, err
	} else if k = cmp.Or(k, 7); k < 1 || k > 50 {
		return nil, errors.New("k must be from 1 to 50")
	}
	records, err := l.records(ctx, p)
	if err != nil {
		return nil, err
	}
	if i := slices.IndexFunc(records, func(r Record) bool { return r.VerifiedBy == byServer }); i >= 0 {
		modelName = cmp.Or(modelName, records[i].Model)
	}
	records = samples(slices.DeleteFunc(records, func(r Record) bool { return r.VerifiedBy == byServer && !model.Same(r.Model, modelName) }))
	a := &Advice{Model: modelName, Samples: len(records), Candidates: []Candidate{}, Neighbors: []Neighbor{}, ShadowOnly: true}
	switch {
	case task.Risk == "high" || task.Risk == "critical":
		a.Status, a.Recommendation, a.Strength, a.HumanGate, a.Reason = "gated", new("human"), 1, true, "Work at this risk needs a person, whatever the records say."
	case len(records) < leastSamples:
		a.Status, a.Reason = "collecting", fmt.Sprintf("Advice needs %s.", text.Count(leastSamples-len(records), "more verified outcome"))
	default:
		a.weigh(task.features(), records, k)
	}
	return a, nil
}

func (a *Advice) weigh(asked Features, records []Record, k int) {
	for _, r := range records {
		if similarity := asked.similarity(r.Features); similarity >= leastSimilarity {
			a.Neighbors = append(a.Neighbors, Neighbor{r.ID, rounded(similarity, 4), r.Route, r.Verdict, r.VerifiedBy, r.Claim})
		}
	}
	slices.SortStableFunc(a.Neighbors, func(x, y Neighbor) int { return cmp.Compare(y.Similarity, x.Similarity) })
	a.Neighbors = a.Neighbors[:min(len(a.Neighbors), k)]
	if a.NeighborCount, a.Status, a.Reason = len(a.Neighbors), "abstain", "Too few records are of tasks like this one."; a.NeighborCount < leastNeighbors {
		return
	}
	a.Reason = "No route has done well enough on tasks like this one."
	for _, route := range routes {
		own := slices.DeleteFunc(slices.Clone(a.Neighbors), func(n Neighbor) bool { return n.Route != route })
		if len(own) == 0 {
			continue
		}
		c := candidateOf(own)
		if a.Candidates = append(a.Candidates, c); a.Recommendation == nil && route != "human" && c.Support >= leastSupport && c.Quality >= leastQuality {
			a.Status, a.Recommendation = "suggest", &route
			a.Strength = rounded(min(0.95, 0.5*c.Similarity+0.3*c.Quality+0.2*min(1, float64(c.Support)/5)), 4)
			a.Reason = fmt.Sprintf("It is the cheapest route that has done well, on %s.", text.Count(c.Support, "like task"))
		}
	}
}

func candidateOf(own []Neighbor) Candidate {
	var weight, quality, passed float64
	for _, n := range own {
		if weight, quality = weight+n.Similarity, quality+n.Similarity**n.claim.Score; strings.HasPrefix(n.Verdict, "PASS") {
			passed += n.Similarity
		}
	}
	return Candidate{
		Route: own[0].Route, Support: len(own), Quality: rounded(quality/weight, 4), PassRate: rounded(passed/weight, 4), Similarity: rounded(weight/float64(len(own)), 4),
		DurationMs: mean(own, func(n Neighbor) *float64 { return n.claim.DurationMs }),
		CostUSD:    mean(own, func(n Neighbor) *float64 { return n.claim.CostUSD }),
		Tokens:     mean(own, func(n Neighbor) *int { return n.claim.Tokens }),
	}
}

// mean is nil if no item has a value.
func mean[T any, N int | float64](items []T, value func(T) *N) *float64 {
	var sum, n float64
	for _, item := range items {
		if v := value(item); v != nil {
			sum, n = sum+float64(*v), n+1
		}
	}
	if n == 0 {
		return nil
	}
	return new(rounded(sum/n, 6))
}

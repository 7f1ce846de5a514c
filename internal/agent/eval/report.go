package eval

import (
	"encoding/json"
	"fmt"
	"os"
	"slices"

	"understudy/internal/agent"
	"understudy/internal/sys/bounded"
	"understudy/internal/sys/odds"
	"understudy/internal/text"
)

// Outcome is how one task went.
type Outcome struct {
	Name    string `json:"name"`
	Kind    string `json:"kind"`
	Skipped string `json:"skipped,omitempty"`
	Solved  bool   `json:"solved"` // by the hidden check
	// Reported is what the caller was told: that the check passed or, with none, that the run finished.
	Reported       bool           `json:"reported_passed"`
	Checked        bool           `json:"checked"`
	Strategy       agent.Strategy `json:"strategy,omitempty"` // that gave its result
	Attempts       int            `json:"attempts"`           // that were made
	Problem        string         `json:"problem,omitempty"`
	Seconds        float64        `json:"seconds"`
	TokensRead     int            `json:"tokens_read"`     // of files and output, at 4 bytes each
	TokensReturned int            `json:"tokens_returned"` // likewise, of the result
	ModelTokens    int            `json:"model_tokens"`    // of all prompts and replies, by the server's count

	trial *agent.Trial
}

// Report sums up a run of the tasks.
type Report struct {
	Model          string     `json:"model"`
	Terms          Terms      `json:"terms"`
	Tasks          int        `json:"tasks"` // that were not skipped
	Solved         int        `json:"solved"`
	SolvedFirst    int        `json:"solved_at_first_attempt"`
	Interval       [2]float64 `json:"solved_interval"` // of the share that it solves, at 95%
	WronglyPassed  int        `json:"wrongly_reported_passed"`
	WronglyChecked int        `json:"wrongly_passed_a_check"` // those of them that had a check
	Seconds        float64    `json:"seconds"`
	TokensRead     int        `json:"tokens_read"`
	TokensReturned int        `json:"tokens_returned"`
	ModelTokens    int        `json:"model_tokens"`
	Outcomes       []Outcome  `json:"outcomes"`

	Comparison *Comparison `json:"against,omitempty"`
}

// Add counts an outcome in.
func (r *Report) Add(o Outcome) {
	if r.Outcomes = append(r.Outcomes, o); o.Skipped == "" {
		r.count(o)
	}
	r.Interval[0], r.Interval[1] = odds.Rate{Successes: r.Solved, Tries: r.Tasks}.Interval()
}

func (r *Report) count(o Outcome) {
	if r.Tasks++; o.Solved {
		if r.Solved++; o.Attempts <= 1 {
			r.SolvedFirst++
		}
	} else if o.Reported {
		if r.WronglyPassed++; o.Checked {
			r.WronglyChecked++
		}
	}
	r.Seconds, r.ModelTokens = r.Seconds+o.Seconds, r.ModelTokens+o.ModelTokens
	r.TokensRead, r.TokensReturned = r.TokensRead+o.TokensRead, r.TokensReturned+o.TokensReturned
}

// Has reports whether a task has its outcome.
func (r *Report) Has(name string) bool {
	return slices.ContainsFunc(r.Outcomes, func(o Outcome) bool { return o.Name == name && o.Skipped == "" })
}

// Save writes it whole, or not at all.
func (r *Report) Save(path string) error {
	content, _ := json.MarshalIndent(r, "", "  ") // plain data
	if err := os.WriteFile(path+".new", append(content, '\n'), 0o644); err != nil {
		return err
	}
	return os.Rename(path+".new", path)
}

// ReadReport reads what Save wrote, less the tasks that were skipped.
func ReadReport(path string) (*Report, error) {
	content, err := bounded.ReadSettings(path)
	if err != nil {
		return nil, err
	}
	var saved Report
	if err := json.Unmarshal(text.Decode(content), &saved); err != nil || saved.Model == "" {
		return nil, fmt.Errorf("%s is no report of an eval", path)
	}
	report := &Report{Model: saved.Model, Terms: saved.Terms}
	for _, o := range saved.Outcomes {
		if o.Skipped == "" {
			report.Add(o)
		}
	}
	return report, nil
}

// Comparison is of two reports, on the tasks that both have.
type Comparison struct {
	Tasks     int `json:"tasks"`
	Both      int `json:"solved_by_both"`
	OnlyThis  int `json:"only_by_this"`
	OnlyOther int `json:"only_by_the_other"`
	// Ratio is how many times as many this one solved, with its interval at 95%. It is absent if either solved none.
	Ratio []float64 `json:"ratio,omitempty"`
}

// Against compares it with another, task by task.
func (r *Report) Against(other *Report) *Comparison {
	c := &Comparison{}
	for _, ours := range r.Outcomes {
		i := slices.IndexFunc(other.Outcomes, func(o Outcome) bool { return o.Name == ours.Name })
		if i < 0 || ours.Skipped != "" {
			continue
		}
		switch c.Tasks++; {
		case ours.Solved && other.Outcomes[i].Solved:
			c.Both++
		case ours.Solved:
			c.OnlyThis++
		case other.Outcomes[i].Solved:
			c.OnlyOther++
		}
	}
	if ours, theirs := c.Both+c.OnlyThis, c.Both+c.OnlyOther; ours > 0 && theirs > 0 {
		low, high := odds.PairedRatio(c.Both, c.OnlyThis, c.OnlyOther)
		c.Ratio = []float64{float64(ours) / float64(theirs), low, high}
	}
	return c
}

package reading

import (
	"cmp"
	"context"
	"errors"
	"slices"
	"strings"
)

// SummaryRequest shapes a summary. All is optional.
type SummaryRequest struct {
	Instruction     string
	MaxCharsPerFile int // read only so much of each file's head and tail
	MaxSummaryChars int
}

// Summaries holds a summary of each source.
type Summaries struct {
	Summaries []Summary `json:"summaries"`
	Totals
}

// Summary is the model's account of one source.
type Summary struct {
	Source    string     `json:"source"`
	Summary   string     `json:"summary"`
	Citations []Citation `json:"citations,omitempty"`
	Outcome
}

const (
	defaultSummaryTask  = "Summarize the text: what it is, what happened, and above all any error or failure."
	defaultSummaryChars = 600
	summaryQuotes       = 3
)

// Summarize reads each source whole, and returns a few lines on it.
func (r *Reader) Summarize(ctx context.Context, call Call, from Sources, req SummaryRequest) (*Summaries, error) {
	if req.MaxCharsPerFile < 0 || req.MaxSummaryChars < 0 {
		return nil, errors.New("max_chars_per_file and max_summary_chars must be more than 0")
	}
	in, err := r.load(ctx, call, from)
	if err != nil {
		return nil, err
	}
	c, err := r.open(ctx, call, 0.2)
	if err != nil {
		return nil, err
	}
	task, chars := cmp.Or(strings.TrimSpace(req.Instruction), defaultSummaryTask), max(cmp.Or(req.MaxSummaryChars, defaultSummaryChars), 80)
	summaries := make([]Summary, len(in.Docs))
	outcomes, totals, err := c.each(ctx, in, func(i int, r *reading) error {
		if req.MaxCharsPerFile > 0 {
			if err := in.Docs[i].cutTo(req.MaxCharsPerFile); err != nil {
				return err
			}
		}
		q := quoting(task, summaryQuotes, chars)
		said, spans, err := r.answer(ctx, q, r.quotedNotes(task), isWhole)
		found := q.finding(said, spans)
		if summaries[i].Summary, summaries[i].Citations = found.answer, slices.Concat(found.quoted, found.inline); found.cut {
			summaries[i].Summary += "…"
			r.outcome.Warnings = append(r.outcome.Warnings, "the summary was cut off; max_summary_chars allows more")
		}
		return err
	})
	for i, outcome := range outcomes {
		summaries[i].Source, summaries[i].Outcome = in.Docs[i].Source, outcome
	}
	return &Summaries{summaries, totals}, err
}

func isWhole(r reply) bool { return !r.CutOff }

package reading

import (
	"context"
	"errors"
	"slices"
	"strings"

	"understudy/internal/model"
	"understudy/internal/sandbox"
)

// Question is an instruction with one answer, in prose, for all of its input.
type Question struct {
	Instruction string
	Draft       bool // the answer is a document of its own, so no citations are asked for
	Trim        bool // cut the input to one part, rather than read it all
}

// Answer is the reply to a Question.
type Answer struct {
	Text           string
	CutOff         bool
	Quotes         Tally
	Files          int // that were read
	DelegatedBytes int64
	Outcome
}

// Ask answers a question about all the documents that can be read, which may be none. The rest are in the warnings.
func (r *Reader) Ask(ctx context.Context, call Call, in *Input, q Question) (*Answer, error) {
	if strings.TrimSpace(q.Instruction) == "" {
		return nil, errNoInstruction
	}
	c, err := r.open(ctx, call, 0.2)
	if err != nil {
		return nil, err
	}
	docs := in.good()
	a := &Answer{Files: len(docs)}
	a.Outcome, err = c.read(ctx, docs, func(r *reading) error {
		found, err := r.prose(ctx, q)
		a.Text, a.CutOff, a.Quotes = found.answer, found.cut, tally(found.inline)
		return err
	})
	a.Warnings = slices.Concat(in.Warnings, a.Warnings)
	for _, d := range in.Docs {
		if a.DelegatedBytes += d.bytes; d.Err != nil {
			a.Warnings = append(a.Warnings, "not read: "+d.Err.Error())
		}
	}
	return a, err
}

var errNoInstruction = errors.New("the instruction is empty; say what is to be done with the text")

func (r *reading) prose(ctx context.Context, q Question) (finding, error) {
	if len(r.docs) == 0 {
		said, _, err := r.ask(ctx, model.Request{Messages: []model.Message{{Role: model.User, Content: q.Instruction}}}, func(reply) bool { return false })
		return finding{answer: said.Content, cut: said.CutOff}, err
	}
	final := question{task: q.Instruction}
	if !q.Draft {
		final.form, final.numbered = "Unless the task asks for another form: "+citeInProse, true
	}
	notes := r.proseNotes(q.Instruction, citeInProse)
	if q.Draft {
		notes = r.proseNotes(q.Instruction, "")
	}
	if room, err := r.room(final, notes); q.Trim && err == nil {
		if err := trimToFit(r.docs, room); err != nil {
			return finding{}, err
		}
	}
	said, spans, err := r.answer(ctx, final, notes, isWhole)
	return final.finding(said, spans), err
}

// Mapped is the outcome of one instruction on each of some files.
type Mapped struct {
	FilesProcessed int          `json:"files_processed"`
	FilesCapped    bool         `json:"files_capped"`
	Results        []MappedFile `json:"results"`
	Totals
}

// MappedFile is the answer for one file.
type MappedFile struct {
	Path   string `json:"path"`
	Result string `json:"result,omitempty"`
	Quotes Tally  `json:"quotes,omitzero"`
	Outcome
}

// MapRequest is one instruction for each of some files.
type MapRequest struct {
	Files       sandbox.Selector
	MaxFiles    int // if set, only the first so many
	Pattern     Pattern
	On          string
	Instruction string
}

// Map answers an instruction for each file by itself.
func (r *Reader) Map(ctx context.Context, call Call, req MapRequest) (*Mapped, error) {
	if strings.TrimSpace(req.Instruction) == "" {
		return nil, errNoInstruction
	}
	in, matched, err := r.loadMatches(ctx, call, req)
	if err != nil {
		return nil, err
	}
	c, err := r.open(ctx, call, 0.2)
	if err != nil {
		return nil, err
	}
	results := make([]MappedFile, len(in.Docs))
	outcomes, totals, err := c.each(ctx, in, func(i int, r *reading) error {
		found, err := r.prose(ctx, Question{Instruction: req.Instruction})
		if results[i].Result, results[i].Quotes = found.answer, tally(found.inline); found.cut {
			r.outcome.Warnings = append(r.outcome.Warnings, "the result was cut off by the length limit")
		}
		return err
	})
	for i, outcome := range outcomes {
		results[i].Path, results[i].Outcome = in.Docs[i].Source, outcome
	}
	return &Mapped{len(results), matched.Capped(), results, totals}, err
}

package change

import (
	"context"
	"fmt"
	"slices"
	"unicode/utf8"

	"understudy/executor"
	"understudy/internal/output"
	"understudy/internal/text"
	"understudy/policy"
)

// Listing is all that is staged.
type Listing struct {
	Changes   []ListedChange `json:"changes"`
	Ops       []ListedOp     `json:"ops"`
	WriteMode WriteMode      `json:"write_mode"`
	Note      string         `json:"note"`
}

// ListedChange is one change of a Listing.
type ListedChange struct {
	ChangeID   string   `json:"change_id"`
	Summary    string   `json:"summary"`
	Files      int      `json:"files"`
	Unfinished string   `json:"unfinished,omitempty"`
	Verdict    *Verdict `json:"verdict,omitempty"`
}

// ListedOp is one file of a Listing.
type ListedOp struct {
	ID            string `json:"id"`
	ChangeID      string `json:"change_id"`
	Path          string `json:"path"`
	Kind          Kind   `json:"kind"`
	ExistedBefore bool   `json:"existedBefore"`
	CreatedAt     int64  `json:"createdAt"`
	Source        string `json:"source"`
	NeedsReview   bool   `json:"needsReview"`
	ReviewNote    string `json:"reviewNote,omitempty"`
	DiffLines     int    `json:"diffLines"`
}

// Listing describes the staged changes, newest first.
func (s *Store) Listing(ctx context.Context, scope *policy.Scope, mode WriteMode) (*Listing, error) {
	changes, err := s.List(ctx, scope)
	if err != nil {
		return nil, err
	}
	l := &Listing{Changes: []ListedChange{}, Ops: []ListedOp{}, WriteMode: mode, Note: "Nothing is staged."}
	for _, c := range changes {
		files := c.Ops.Files()
		l.Note = mode.Next(changes[0].ID)
		l.Changes = append(l.Changes, ListedChange{ChangeID: c.ID, Summary: c.Summary, Files: len(files), Unfinished: c.Unfinished, Verdict: c.Verdict})
		for _, op := range files {
			added, removed, err := s.Lines(ctx, op)
			if err != nil {
				op.Note = err.Error()
			}
			l.Ops = append(l.Ops, ListedOp{
				ID: op.ID, ChangeID: c.ID, Path: op.Abs(), Kind: op.Kind(), ExistedBefore: op.Kind() != Create, CreatedAt: c.CreatedAt.UnixMilli(),
				Source: c.Source, NeedsReview: op.ReviewNote() != "", ReviewNote: op.ReviewNote(), DiffLines: added + removed,
			})
		}
	}
	return l, nil
}

// Review is one page of a change's patch, and what its reviewer should know.
type Review struct {
	OpID        string    `json:"op_id"`
	ChangeID    string    `json:"change_id"`
	Path        string    `json:"path"`
	Kind        Kind      `json:"kind"`
	NeedsReview bool      `json:"needs_review"`
	Note        string    `json:"note,omitempty"`
	Unfinished  string    `json:"unfinished,omitempty"`
	Verdict     *Verdict  `json:"verdict,omitempty"`
	WriteMode   WriteMode `json:"write_mode"`
	PatchPath   string    `json:"patch_path"`
	PatchRoot   string    `json:"patch_root"`
	Diff        string    `json:"diff"`
	NextOffset  int64     `json:"next_offset,omitempty"`
	NewContent  *string   `json:"new_content,omitempty"`
}

// ReviewOptions chooses what a Review holds.
type ReviewOptions struct {
	Offset         int64
	MaxBytes       int // of the Review as JSON; zero: no limit
	IncludeContent bool
	WriteMode      WriteMode
}

// Review describes a change or one op of it.
func (s *Store) Review(ctx context.Context, scope *policy.Scope, sel Selection, opts ReviewOptions) (r *Review, err error) {
	ops := sel.ToCommit()
	if err := ops.Permitted(scope); err != nil {
		return nil, err
	}
	files := ops.Files()
	r = &Review{
		OpID: sel.SelectedID(), ChangeID: sel.ID, Path: ops.Path(), Kind: files[0].Kind(),
		Unfinished: sel.Unfinished, Verdict: sel.Verdict, WriteMode: opts.WriteMode, PatchRoot: ops.PatchRoot(),
	}
	if slices.ContainsFunc(files, func(op Op) bool { return op.Kind() != r.Kind }) {
		r.Kind = Modify
	}
	notes, err := ops.Notes()
	if err != nil {
		return nil, err
	}
	r.NeedsReview = slices.ContainsFunc(files, func(op Op) bool { return op.ReviewNote() != "" })
	if opts.IncludeContent {
		var why string
		if r.NewContent, why, err = s.newContent(ctx, files); why != "" {
			notes = append([]string{"new_content is left out: " + why}, notes...)
		}
	}
	if r.Note = text.Some(notes, namedPaths); err != nil {
		return nil, err
	}
	if r.PatchPath, err = s.PatchFile(ctx, ops); err != nil {
		return nil, err
	}
	room := 0
	if opts.MaxBytes > 0 {
		room = max(opts.MaxBytes-output.Size(r)-len(`,"next_offset":9999999999`), opts.MaxBytes/4)
	}
	r.Diff, r.NextOffset, err = output.ReadPage(r.PatchPath, opts.Offset, room)
	return r, err
}

// Notes says, a sentence each, what the ops' patch does not show.
func (ops Ops) Notes() ([]string, error) {
	drifted, err := ops.Drifted()
	var notes, unseen []string
	for _, op := range ops.Files() {
		if note := op.ReviewNote(); note != "" {
			notes = append(notes, op.Path+": "+note)
		}
		if op.IsFolder() {
			unseen = append(unseen, fmt.Sprintf("%s: %s an empty folder, which a patch cannot show", op.Path, op.Kind()))
		}
	}
	for _, path := range drifted {
		notes = append(notes, path+": it has changed on the host since it was staged")
	}
	return append(notes, unseen...), err
}

func (s *Store) newContent(ctx context.Context, files Ops) (content *string, whyNot string, err error) {
	if len(files) > 1 {
		return nil, "ask with the id of one file", nil
	}
	if files[0].New.Type != executor.File {
		return nil, "no file is written", nil
	}
	data, err := s.Content(ctx, files[0].New)
	if text.IsBinary(data) || !utf8.Valid(data) {
		return nil, "the file is not UTF-8 text", err
	}
	return new(string(data)), "", err
}

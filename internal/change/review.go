package change

import (
	"context"
	"fmt"
	"path"
	"slices"
	"unicode/utf8"

	"understudy/executor"
	"understudy/internal/state/output"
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
	ChangeID   string `json:"change_id"`
	Summary    string `json:"summary"`
	Files      int    `json:"files"`
	Unfinished string `json:"unfinished,omitempty"`
	Standing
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
	referee := NewReferee(scope)
	for _, c := range changes {
		files := c.Ops.Files()
		l.Note = mode.Next(changes[0])
		l.Changes = append(l.Changes, ListedChange{ChangeID: c.ID, Summary: c.Summary, Files: len(files), Unfinished: c.Unfinished, Standing: referee.Standing(Selection{Change: c})})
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
	OpID        string `json:"op_id"`
	ChangeID    string `json:"change_id"`
	Path        string `json:"path"`
	Kind        Kind   `json:"kind"`
	NeedsReview bool   `json:"needs_review"`
	Note        string `json:"note,omitempty"`
	Unfinished  string `json:"unfinished,omitempty"`
	Standing
	WriteMode  WriteMode `json:"write_mode"`
	PatchPath  string    `json:"patch_path,omitempty"` // absent where no patch is safe to apply
	PatchRoot  string    `json:"patch_root"`
	Diff       string    `json:"diff"`
	NextOffset int64     `json:"next_offset,omitempty"`
	NewContent *string   `json:"new_content,omitempty"`
}

// ReviewOptions chooses what a Review holds.
type ReviewOptions struct {
	Offset         int64
	MaxBytes       int // of the Review as JSON; zero: no limit
	IncludeContent bool
	AllowProtected bool // the patch that is to be applied has the protected files too
	WriteMode      WriteMode
}

// Review describes a change or one op of it.
func (s *Store) Review(ctx context.Context, scope *policy.Scope, sel Selection, opts ReviewOptions) (r *Review, err error) {
	ops, err := s.AsTheyStand(ctx, scope, sel)
	if err != nil {
		return nil, err
	}
	files := ops.Files()
	r = &Review{
		OpID: sel.SelectedID(), ChangeID: sel.ID, Path: ops.Path(), Kind: files[0].Kind(),
		Unfinished: sel.Unfinished, Standing: NewReferee(scope).Standing(sel), WriteMode: opts.WriteMode, PatchRoot: ops.PatchRoot(),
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
	if err != nil {
		return nil, err
	}
	applicable, whyNotAll := ops.applicable(opts.AllowProtected)
	if r.Note = text.Some(notes, namedPaths); whyNotAll != "" {
		r.Note = whyNotAll + "; " + r.Note
	}
	if len(applicable) > 0 {
		if r.PatchPath, err = s.PatchFile(ctx, applicable, r.PatchRoot); err != nil {
			return nil, err
		}
	}
	whole, err := s.PatchFile(ctx, ops, r.PatchRoot)
	if err != nil {
		return nil, err
	}
	room := 0
	if opts.MaxBytes > 0 {
		room = max(opts.MaxBytes-output.Size(r)-len(`,"next_offset":9999999999`), opts.MaxBytes/4)
	}
	r.Diff, r.NextOffset, err = output.ReadPage(whole, opts.Offset, room)
	return r, err
}

// AsTheyStand returns the ops that a commit of the selection would write, protected as the project is now.
func (s *Store) AsTheyStand(ctx context.Context, scope *policy.Scope, sel Selection) (Ops, error) {
	ops := slices.Clone(sel.ToCommit())
	if err := ops.Permitted(scope); err != nil {
		return nil, err
	}
	return ops, s.markProtected(ctx, scope, ops)
}

// applicable returns the ops that a caller is given a patch of, and says why if that is not all of them.
func (ops Ops) applicable(allowProtected bool) (_ Ops, whyNotAll string) {
	if ops.firstConflict() != nil {
		return nil, "there is no patch_path, since it would take back an edit that was made during the run"
	}
	protected := ops.protected()
	if len(protected) == 0 || allowProtected {
		return ops, ""
	}
	withheld := map[string]bool{} // with the deletion of a file that moved to a protected place, which would be lost
	for _, op := range protected {
		if op.New.Size > 0 {
			withheld[op.New.Digest], withheld[path.Base(op.Path)] = true, true
		}
	}
	rest := slices.DeleteFunc(slices.Clone(ops), func(op Op) bool {
		return op.Protected != "" || op.Kind() == Delete && (withheld[op.Old.Digest] || withheld[path.Base(op.Path)])
	})
	if !slices.ContainsFunc(rest, func(op Op) bool { return !op.IsFolder() }) {
		rest = nil
	}
	return rest, "patch_path leaves out " + text.Count(len(protected), "protected file") + "; once you have read the diff, allow_protected puts all in"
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

package app

import (
	"cmp"
	"context"
	"fmt"
	"io"
	"slices"
	"unicode/utf8"

	"golang.org/x/sync/errgroup"

	"understudy/executor"
	"understudy/internal/change"
	"understudy/internal/config"
	"understudy/internal/state/output"
	"understudy/internal/sys/bounded"
	"understudy/internal/text"
	"understudy/internal/text/advice"
)

// WriteDiff writes all of what Diff pages, for a person, and returns what that does not show.
func (c *Call) WriteDiff(ctx context.Context, w io.Writer, sel change.Selection, opts DiffOptions) (notes []string, err error) {
	view, err := c.view(ctx, sel, opts)
	switch {
	case err != nil:
		return nil, err
	case len(view.Ops) == 0:
		return []string{noDifference}, nil
	case view.IsPatch():
		err = c.changes.WriteDiff(ctx, w, view.Ops, opts.AllowProtected, opts.ToRead)
	default:
		err = c.changes.WriteView(ctx, w, view, view.Ops.PatchRoot())
	}
	return notesOn(ctx, sel, view.Ops), err
}

const noDifference = "the two changes do not differ"

// notesOn has none for what lies between two changes, which is no edit of the project.
func notesOn(ctx context.Context, sel change.Selection, ops change.Ops) []string {
	if sel.ID == "" {
		return nil
	}
	return ops.Notes(advice.Of(ctx))
}

func (c *Call) view(ctx context.Context, sel change.Selection, opts DiffOptions) (change.View, error) {
	ops, err := c.changes.AsTheyStand(ctx, c.Scope, sel)
	if err != nil {
		return change.View{}, err
	}
	view, err := ops.Narrow(c.Scope, opts.Paths)
	view.Summary = opts.Summary
	return view, err
}

// Stat is the size of a change, and of each of its files.
type Stat struct {
	Files []change.FileStat `json:"files"`
	change.Size
}

// Stat measures a selection or, if there are any, its files at some paths.
func (c *Call) Stat(ctx context.Context, sel change.Selection, paths []string) (*Stat, error) {
	view, err := c.view(ctx, sel, DiffOptions{Paths: paths})
	if err != nil {
		return nil, err
	}
	stat := &Stat{Files: []change.FileStat{}}
	for _, op := range view.Ops.Files() {
		one, err := c.changes.Stat(ctx, op)
		if err != nil {
			return nil, err
		}
		stat.Files = append(stat.Files, one)
		stat.Add(one.Size)
	}
	return stat, nil
}

// Diff is one page of a change's patch, and what its reviewer should know.
type Diff struct {
	OpID        string      `json:"op_id"`
	ChangeID    string      `json:"change_id"`
	Path        string      `json:"path"`
	Kind        change.Kind `json:"kind"`
	NeedsReview bool        `json:"needs_review"`
	Note        string      `json:"note,omitempty"`
	Unfinished  string      `json:"unfinished,omitempty"`
	change.Standing
	WriteMode  config.WriteMode `json:"write_mode"`
	PatchPath  string           `json:"patch_path,omitempty"` // absent where no patch is safe to apply
	PatchRoot  string           `json:"patch_root"`
	Diff       string           `json:"diff"`
	NextOffset int64            `json:"next_offset,omitempty"`
	NewContent *string          `json:"new_content,omitempty"`
}

// DiffOptions chooses what a Diff holds.
type DiffOptions struct {
	Offset         int64
	MaxBytes       int // of the Diff as JSON; zero: no limit
	IncludeContent bool
	AllowProtected bool // the patch that is to be applied has the protected files too
	Summary        bool // the digest, in place of the patch
	ToRead         bool // for WriteDiff: very large edits are summarised, as Diff always has them
	Paths          []string
}

// Digest is the form of a Diff with Summary. It has nothing that is empty, or that the caller knows.
type Digest struct {
	Summary     string          `json:"summary"`
	NextOffset  int64           `json:"next_offset,omitempty"`
	NewContent  *string         `json:"new_content,omitempty"`
	NeedsReview bool            `json:"needs_review,omitempty"`
	Note        string          `json:"note,omitempty"`
	Unfinished  string          `json:"unfinished,omitempty"`
	Verdict     *change.Verdict `json:"verdict,omitempty"`
	PatchPath   string          `json:"patch_path,omitempty"` // in write mode, a commit needs none
	PatchRoot   string          `json:"patch_root,omitempty"`
}

// Digest returns that.
func (d *Diff) Digest() *Digest {
	digest := &Digest{
		Summary: d.Diff, NextOffset: d.NextOffset, NewContent: d.NewContent,
		NeedsReview: d.NeedsReview, Note: d.Note, Unfinished: d.Unfinished, Verdict: d.Verdict,
	}
	if d.PatchPath != "" {
		digest.PatchPath, digest.PatchRoot = d.PatchPath, d.PatchRoot
	}
	return digest
}

const maxNotes = 5

// Diff describes a change, or one file of it.
func (c *Call) Diff(ctx context.Context, sel change.Selection, opts DiffOptions) (*Diff, error) {
	view, err := c.view(ctx, sel, opts)
	if err != nil {
		return nil, err
	}
	ops, files := view.Ops, view.Ops.Files()
	if len(ops) == 0 {
		return &Diff{Note: noDifference, WriteMode: c.Config.WriteMode}, nil
	}
	d := &Diff{
		OpID: sel.SelectedID(), ChangeID: sel.ID, Path: ops.Path(), Kind: kindOf(files),
		NeedsReview: slices.ContainsFunc(files, change.Op.NeedsReview), Unfinished: sel.Unfinished,
		Standing: change.NewReferee(c.Scope).StandingOf(sel.Change, ops), WriteMode: c.Config.WriteMode, PatchRoot: ops.PatchRoot(),
	}
	words := advice.Of(ctx)
	notes := notesOn(ctx, sel, ops)
	if opts.IncludeContent {
		var whyNot string
		if d.NewContent, whyNot, err = c.newContent(ctx, files); err != nil {
			return nil, err
		}
		if whyNot != "" {
			notes = slices.Insert(notes, 0, "new_content is left out: "+whyNot)
		}
	}
	patches, err := c.patches(ctx, view, opts.AllowProtected)
	if err != nil {
		return nil, err
	}
	if c.mustAsk() { // a patch to apply would be a way around the person
		patches = change.Patches{Whole: patches.Whole}
	}
	d.PatchPath = patches.Applicable
	d.Note = text.Some(notes, maxNotes)
	if patches.Conflict {
		d.Note = "there is no patch_path, since it would take back an edit that was made during the run; " + d.Note
	}
	if patches.LeftOut > 0 {
		d.Note = fmt.Sprintf("patch_path leaves out %s; once you have read the diff, %s puts all in; %s",
			text.Count(patches.LeftOut, "protected file"), words.Name("allow_protected"), d.Note)
	}
	d.Diff, d.NextOffset, err = output.ReadPage(patches.Whole, opts.Offset, d.roomForPatch(opts.MaxBytes))
	return d, err
}

// patches gives no patch to apply with a view of only some lines, nor with a digest where a commit does that.
func (c *Call) patches(ctx context.Context, view change.View, allowProtected bool) (p change.Patches, err error) {
	var both errgroup.Group
	if len(view.Lines) == 0 && (!view.Summary || c.Config.WriteMode == config.Propose) {
		both.Go(func() (err error) {
			defer bounded.CatchPanic(&err)
			p, err = c.changes.Patches(ctx, view.Ops, allowProtected)
			return err
		})
	}
	var toRead string
	if !view.IsPatch() {
		toRead, err = c.changes.ViewFile(ctx, view, view.Ops.PatchRoot())
	}
	err = cmp.Or(both.Wait(), err)
	p.Whole = cmp.Or(toRead, p.Whole)
	return p, err
}

// roomForPatch returns zero for no limit.
func (d *Diff) roomForPatch(maxBytes int) int {
	if maxBytes == 0 {
		return 0
	}
	return max(maxBytes-output.Size(d)-len(`,"next_offset":9999999999`), maxBytes/4)
}

// kindOf returns Modify for files of several kinds.
func kindOf(files change.Ops) change.Kind {
	kind := files[0].Kind()
	if slices.ContainsFunc(files, func(op change.Op) bool { return op.Kind() != kind }) {
		return change.Modify
	}
	return kind
}

func (c *Call) newContent(ctx context.Context, files change.Ops) (content *string, whyNot string, err error) {
	if len(files) > 1 {
		return nil, "ask with the id of one file", nil
	}
	if files[0].New.Type != executor.File {
		return nil, "no file is written", nil
	}
	data, err := c.changes.Content(ctx, files[0].New)
	if text.IsBinary(data) || !utf8.Valid(data) {
		return nil, "the file is not UTF-8 text", err
	}
	return new(string(data)), "", err
}

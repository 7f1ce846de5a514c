package app

import (
	"bytes"
	"context"
	"fmt"
	"slices"
	"unicode/utf8"

	"understudy/executor"
	"understudy/internal/change"
	"understudy/internal/config"
	"understudy/internal/state/output"
	"understudy/internal/text"
	"understudy/internal/text/advice"
)

// Patch returns the patch of some files. Unless allowProtected is set, git refuses one that has protected files.
func (c *Call) Patch(ctx context.Context, ops change.Ops, allowProtected bool) ([]byte, error) {
	if err := ops.Permitted(c.Scope); err != nil {
		return nil, err
	}
	var patch bytes.Buffer
	if err := c.changes.WriteDiff(ctx, &patch, ops, allowProtected); err != nil {
		return nil, err
	}
	return patch.Bytes(), nil
}

// WholeDiff returns the patch of what a commit of the selection would write, and what that patch does not show.
func (c *Call) WholeDiff(ctx context.Context, sel change.Selection, allowProtected bool) (patch []byte, notes []string, err error) {
	ops, err := c.changes.AsTheyStand(ctx, c.Scope, sel)
	if err != nil {
		return nil, nil, err
	}
	if patch, err = c.Patch(ctx, ops, allowProtected); err != nil {
		return nil, nil, err
	}
	return patch, ops.Notes(advice.Of(ctx)), nil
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
}

const maxNotes = 5

// Diff describes a change, or one file of it.
func (c *Call) Diff(ctx context.Context, sel change.Selection, opts DiffOptions) (*Diff, error) {
	ops, err := c.changes.AsTheyStand(ctx, c.Scope, sel)
	if err != nil {
		return nil, err
	}
	files := ops.Files()
	d := &Diff{
		OpID: sel.SelectedID(), ChangeID: sel.ID, Path: ops.Path(), Kind: kindOf(files),
		NeedsReview: slices.ContainsFunc(files, change.Op.NeedsReview), Unfinished: sel.Unfinished,
		Standing: c.Standing(sel), WriteMode: c.Config.WriteMode, PatchRoot: ops.PatchRoot(),
	}
	words := advice.Of(ctx)
	notes := ops.Notes(words)
	if opts.IncludeContent {
		var whyNot string
		if d.NewContent, whyNot, err = c.newContent(ctx, files); err != nil {
			return nil, err
		}
		if whyNot != "" {
			notes = slices.Insert(notes, 0, "new_content is left out: "+whyNot)
		}
	}
	patches, err := c.changes.Patches(ctx, ops, opts.AllowProtected)
	if err != nil {
		return nil, err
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

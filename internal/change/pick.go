package change

import (
	"bufio"
	"bytes"
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"

	"understudy/executor"
	"understudy/internal/change/diff"
	"understudy/internal/state"
	"understudy/internal/sys/fault"
	"understudy/internal/sys/gitrepo"
	"understudy/internal/text"
	"understudy/policy"
)

// Choice names a part of a change. The zero Choice is all of it.
type Choice struct {
	Paths  []string // as for Narrow. Of a file that Hunks reach into, only those are taken
	Hunks  []int    // counted from 1 through the patch, as Form shows that
	Form   Encoding
	Pieces []Piece // in place of the others
}

// IsAll reports whether it names no part.
func (c Choice) IsAll() bool { return len(c.Paths)+len(c.Hunks)+len(c.Pieces) == 0 }

// Piece is the least that can be taken of an op: a hunk, its mode, or all of one that has no such parts.
type Piece struct {
	Op   Op
	Kind PieceKind

	hunk   diff.Hunk
	edits  []diff.Replacement
	text   string // in place of the hunk's
	counts int    // as so many hunks of the patch
}

// PieceKind says which of those a piece is.
type PieceKind int

// The kinds of pieces.
const (
	OfLines PieceKind = iota
	OfMode
	WholeFile
)

func pieceOf(op Op, h diff.Hunk) Piece {
	return Piece{Op: op, hunk: h, edits: h.Replacements(), counts: 1}
}

// Text returns the piece as a patch shows it.
func (p Piece) Text() string {
	if p.text != "" {
		return p.text
	}
	var b strings.Builder
	w := bufio.NewWriter(&b)
	p.hunk.Write(w)
	_ = w.Flush() // into memory
	return b.String()
}

// Split returns a piece for each run of changed lines, or nil if there are not several.
func (p Piece) Split() (parts []Piece) {
	if p.text != "" || len(p.edits) < 2 {
		return nil
	}
	for _, h := range p.hunk.Split() {
		parts = append(parts, pieceOf(p.Op, h))
	}
	return parts
}

// Edited returns a piece OfLines as a person has rewritten its Text.
func (p Piece) Edited(patch []byte) (_ Piece, err error) {
	p.text = string(patch)
	p.edits, err = p.hunk.Edited(patch)
	return p, err
}

func (p Piece) isEdited() bool { return p.Kind == OfLines && p.text != "" }

// Pieces returns those of one op, in the order of its patch.
func (s *Store) Pieces(ctx context.Context, op Op, form Encoding) (pieces []Piece, err error) {
	before, after, err := s.versions(ctx, op)
	if err != nil {
		return nil, err
	}
	if areFiles(op.Old, op.New) && op.Conflict == "" && !before.binary(form) && !after.binary(form) {
		if before.mode != after.mode {
			pieces = append(pieces, Piece{Op: op, Kind: OfMode, text: modeLines(before, after)})
		}
		hunks, fit := hunksToRead(before, after, diff.Context)
		for _, h := range hunks {
			pieces = append(pieces, pieceOf(op, h))
		}
		if fit {
			return pieces, nil
		}
	}
	var patch strings.Builder
	shown := op
	shown.Conflict = ""
	if err := s.writeStyled(ctx, &patch, Ops{shown}, op.Root, patchStyle{enc: form, format: gitrepo.SHA1, context: diff.Context, toRead: true}); err != nil {
		return nil, err
	}
	_, body, _ := strings.Cut(patch.String(), "\n")
	if head, _, isBinary := strings.Cut(body, "\n"+binaryMark); isBinary {
		body = head + "\n" + binaryMark
	}
	whole := Piece{Op: op, Kind: WholeFile, text: cmp.Or(body, string(op.Kind())+" an empty folder\n")}
	whole.counts = strings.Count(patch.String(), "\n@@ -") - strings.Count(patch.String(), "\n"+summarisedMark)
	return []Piece{whole}, nil
}

// part is some of a change.
type part struct {
	ops     Ops // what it writes
	whole   Ops // the change's own ops that it holds all of
	partial Ops // those that it holds some of, as they are left
}

// choose returns a part of a selection. Its content is stored.
func (s *Store) choose(ctx context.Context, scope *policy.Scope, sel Selection, choice Choice) (p part, err error) {
	all := sel.ToCommit()
	if choice.IsAll() {
		return part{ops: slices.Clone(all), whole: all}, nil
	}
	pieces := choice.Pieces
	if pieces == nil {
		if pieces, err = s.piecesOf(ctx, scope, all, choice); err != nil {
			return p, err
		}
	}
	own, byPath := all.ByPath(), map[string][]Piece{}
	for _, piece := range pieces {
		if now := own[piece.Op.Abs()]; now.ID != piece.Op.ID || now.Old != piece.Op.Old {
			return p, fmt.Errorf("%s was committed or discarded meanwhile", piece.Op.Abs())
		}
		byPath[piece.Op.Abs()] = append(byPath[piece.Op.Abs()], piece)
	}
	blobs := s.db.NewBlobWriter(ctx)
	var whole Ops
	for _, op := range all {
		made := op
		if made.New, err = s.assemble(ctx, op, byPath[op.Abs()], blobs); err != nil {
			return p, fmt.Errorf("%s: %w", op.Abs(), err)
		}
		rest := op
		if rest.New, err = s.withEdited(ctx, op, byPath[op.Abs()], blobs); err != nil {
			return p, fmt.Errorf("%s: %w", op.Abs(), err)
		}
		switch rest.Old = made.New; {
		case made.New.Same(op.Old):
		case rest.Old.Same(rest.New):
			p.ops, whole = append(p.ops, made), append(whole, op)
		default:
			p.ops, p.partial = append(p.ops, made), append(p.partial, rest)
		}
	}
	p.whole = all.neededBy(whole)
	if p.ops = p.ops.Over(p.whole); len(p.ops) == 0 {
		return p, errors.New("what was chosen changes nothing")
	}
	return p, blobs.Flush()
}

// withEdited returns what an op makes of its file once the pieces that a person has edited stand in for its own.
func (s *Store) withEdited(ctx context.Context, op Op, taken []Piece, blobs *state.BlobWriter) (executor.State, error) {
	edited := slices.DeleteFunc(slices.Clone(taken), func(p Piece) bool { return !p.isEdited() })
	if len(edited) == 0 {
		return op.New, nil
	}
	var replaced []int // where the edits start that those had
	for _, piece := range edited {
		for _, edit := range piece.hunk.Replacements() {
			replaced = append(replaced, edit.From)
		}
	}
	all, err := s.Pieces(ctx, op, AnyText)
	if err != nil {
		return op.New, err
	}
	for i := range all {
		all[i].edits = slices.DeleteFunc(all[i].edits, func(edit diff.Replacement) bool { return slices.Contains(replaced, edit.From) })
	}
	return s.assemble(ctx, op, append(all, edited...), blobs)
}

// assemble returns what some pieces of an op make of its file.
func (s *Store) assemble(ctx context.Context, op Op, pieces []Piece, blobs *state.BlobWriter) (executor.State, error) {
	made := op.Old
	var edits []diff.Replacement
	for _, piece := range pieces {
		switch edits = append(edits, piece.edits...); piece.Kind {
		case WholeFile:
			return op.New, nil
		case OfMode:
			made.Mode = op.New.Mode
		}
	}
	if edits == nil {
		return made, nil
	}
	content, err := s.Content(ctx, op.Old)
	if err == nil {
		content, err = diff.Apply(content, edits)
	}
	if err == nil {
		made.Size = int64(len(content))
		made.Digest, err = blobs.Save(bytes.NewReader(content))
	}
	return made, err
}

// piecesOf returns those that paths and numbers name.
func (s *Store) piecesOf(ctx context.Context, scope *policy.Scope, all Ops, choice Choice) ([]Piece, error) {
	pieces, err := s.numbered(ctx, all, choice)
	if err != nil || len(choice.Paths) == 0 {
		return pieces, err
	}
	isNumbered := map[string]bool{}
	for _, piece := range pieces {
		isNumbered[piece.Op.ID] = true
	}
	view, err := all.Files().Narrow(scope, choice.Paths)
	if err == nil {
		err = s.checkLines(ctx, view)
	}
	for _, op := range view.Ops {
		var found []Piece
		switch lines := view.Lines[op.Abs()]; {
		case err != nil, isNumbered[op.ID]:
		case lines == nil:
			found = []Piece{{Op: op, Kind: WholeFile}}
		default:
			found, err = s.piecesAt(ctx, op, lines, choice.Form)
		}
		pieces = append(pieces, found...)
	}
	return pieces, err
}

// piecesAt returns the edits at some lines of a file's new version.
func (s *Store) piecesAt(ctx context.Context, op Op, lines []text.Range, form Encoding) (found []Piece, err error) {
	pieces, err := s.Pieces(ctx, op, form)
	if err != nil {
		return nil, err
	}
	for _, piece := range pieces {
		if piece.Kind == WholeFile {
			return nil, fmt.Errorf("%s can only be taken whole; name it with no lines", op.Abs())
		}
		for _, h := range piece.hunk.Split() {
			if slices.ContainsFunc(lines, h.Edits) {
				found = append(found, pieceOf(op, h))
			}
		}
	}
	if found == nil {
		return nil, fault.NotFound.Errorf("the change has no edit at %s:%d-%d", op.Abs(), lines[0].First, lines[0].Last)
	}
	return found, nil
}

// numbered returns the hunks of some numbers. A file's mode goes with all of its hunks.
func (s *Store) numbered(ctx context.Context, all Ops, choice Choice) (chosen []Piece, err error) {
	if len(choice.Hunks) == 0 {
		return nil, nil
	}
	numbers := slices.Compact(slices.Sorted(slices.Values(choice.Hunks)))
	count := 0
	var ranges []string
	for _, op := range all.Files() {
		pieces, err := s.Pieces(ctx, op, choice.Form)
		if err != nil {
			return nil, err
		}
		first, before := count+1, len(chosen)
		for _, piece := range pieces {
			next, _ := slices.BinarySearch(numbers, count+1)
			if count += piece.counts; next < len(numbers) && numbers[next] <= count {
				chosen = append(chosen, piece)
			}
		}
		switch taken := len(chosen) - before; {
		case taken > 0 && op.Conflict != "":
			return nil, fault.Conflict.Errorf("%s %s, so its hunks would take that back", op.Abs(), op.Conflict)
		case taken > 0 && taken == len(pieces)-1 && pieces[0].Kind == OfMode:
			chosen = append(chosen, pieces[0])
		}
		if count >= first {
			ranges = append(ranges, op.Path+" has "+diff.RangeName(text.Range{First: first, Last: count}))
		}
	}
	if i := slices.IndexFunc(numbers, func(n int) bool { return n < 1 || n > count }); i >= 0 {
		return nil, fault.NotFound.Errorf("there is no hunk %d: %s", numbers[i], cmp.Or(text.Some(ranges, 10), "the change has none, so name its files"))
	}
	return chosen, nil
}

package change

import (
	"bytes"
	"context"
	"fmt"
	"slices"

	"golang.org/x/sync/errgroup"

	"understudy/executor"
	"understudy/internal/change/diff"
	"understudy/internal/change/digest"
	"understudy/internal/sys/bounded"
	"understudy/internal/text"
)

// Sheet is some ops laid out for a person to read, one file after another. It holds none of their content.
type Sheet struct {
	Identity string
	Root     string // where the names start
	Files    []SheetFile
	Size
}

// SheetFile is one op or, where a file has moved, two.
type SheetFile struct {
	Op            Op
	From          *Op // the deletion of the file that it was made of
	Name, OldName string
	Remarks       []string // what its lines do not show
	Size
	Lines    int      // of its hunks
	Parts    []string // the keys of its pieces; none if it can only be taken whole
	Binary   bool
	TooLarge bool
	Unseen   bool   // it adds a character that does not show, or that turns the text around
	IsMade   bool   // a program generates it
	Repeats  string // an earlier file's name, if this one only repeats what earlier files do
}

// Old returns the version that its lines are compared with.
func (f SheetFile) Old() executor.State {
	if f.From != nil {
		return f.From.Old
	}
	return f.Op.Old
}

// MaxSheetLines is the most lines of one file's hunks that a sheet shows.
const MaxSheetLines = 20_000

// Repeats are looked for among small edits only, and in so many lines of those, so that a large change opens at once.
const (
	maxRepeatLines  = 60
	maxRepeatSearch = 10_000
)

// Sheet lays ops out.
func (s *Store) Sheet(ctx context.Context, ops Ops) (*Sheet, error) {
	sheet := &Sheet{Identity: ops.Identity(), Root: ops.PatchRoot()}
	sources, err := s.sourcesOf(ctx, ops)
	if err != nil {
		return nil, err
	}
	hasMoved := map[string]bool{}
	for _, source := range sources {
		hasMoved[source.Abs()] = true
	}
	for _, op := range ops.Files() {
		f := SheetFile{Op: op, Name: nameIn(sheet.Root, op)}
		if source, has := sources[op.Abs()]; has {
			f.From, f.OldName = &source, nameIn(sheet.Root, source)
		}
		if !hasMoved[op.Abs()] {
			sheet.Files = append(sheet.Files, f)
		}
	}
	var measuring errgroup.Group
	measuring.SetLimit(4)
	for i := range sheet.Files {
		measuring.Go(func() (err error) {
			defer bounded.CatchPanic(&err)
			return s.measure(ctx, &sheet.Files[i])
		})
	}
	if err := measuring.Wait(); err != nil {
		return nil, err
	}
	for _, f := range sheet.Files {
		sheet.Add(f.Size)
	}
	return sheet, s.findRepeats(ctx, sheet.Files)
}

// Versions returns a file's content before and after.
func (s *Store) Versions(ctx context.Context, f SheetFile) (old, now []byte, err error) {
	if old, err = s.Content(ctx, f.Old()); err == nil {
		now, err = s.Content(ctx, f.Op.New)
	}
	return old, now, err
}

func (s *Store) measure(ctx context.Context, f *SheetFile) error {
	op := f.Op
	op.Old = f.Old()
	before, after, err := s.versions(ctx, op)
	if err != nil {
		return err
	}
	f.Remarks = op.remarks()
	f.IsMade = text.IsGenerated(op.Path, before.content)
	if f.Binary = before.binary(AnyText) || after.binary(AnyText); f.Binary {
		return nil
	}
	var parts []string
	if before.mode != after.mode {
		parts = append(parts, modeKey)
	}
	size := 0
	for h := range diff.Hunks(before.content, after.content, diff.Context) {
		parts = append(parts, h.Key())
		size += h.Old.To - h.Old.From + h.New.To - h.New.From
		f.Lines += h.New.Lines
		for _, e := range h.Runs() {
			f.Add(Size{Added: e.New.Lines, Removed: e.Old.Lines})
			added := after.content[e.New.From:e.New.To]
			f.Unseen = f.Unseen || text.HasUnseen(bytes.TrimPrefix(added, markAt(e.New.From)))
		}
	}
	f.Lines += f.Removed
	f.TooLarge = size > maxShownBytes || f.Lines > MaxSheetLines
	if areFiles(op.Old, op.New) && f.From == nil && op.Conflict == "" && !f.TooLarge {
		f.Parts = parts
	}
	return nil
}

// markAt returns the byte order mark that may stand at an offset of a file.
func markAt(offset int) []byte {
	if offset == 0 {
		return []byte("\ufeff")
	}
	return nil
}

// minRepeaters is the least number of files that are worth folding for one edit.
const minRepeaters = 2

func (s *Store) findRepeats(ctx context.Context, files []SheetFile) error {
	var d digest.Digest
	room := maxRepeatSearch
	for _, f := range files {
		lines := f.Added + f.Removed
		if len(f.Parts) == 0 || len(f.Remarks) > 0 || f.IsMade || lines > min(room, maxRepeatLines) {
			continue
		}
		old, now, err := s.Versions(ctx, f)
		if err != nil {
			return err
		}
		d.Add(digest.File{Name: f.Name, Old: string(old), New: string(now)})
		room -= lines
	}
	repeats, counts := d.Repeats(), map[string]int{}
	for _, first := range repeats {
		counts[first]++
	}
	for i, f := range files {
		if first := repeats[f.Name]; counts[first] >= minRepeaters {
			files[i].Repeats = first
		}
	}
	return nil
}

// Tick takes a file of a sheet, by its place there: some of its Parts or, with none, all of it.
type Tick struct {
	File  int      `json:"file"`
	Parts []string `json:"parts"`
}

const modeKey = "mode"

// Ticked returns the pieces that ticks stand for, and whether those are all of the sheet.
func (s *Store) Ticked(ctx context.Context, sheet *Sheet, ticks []Tick) (pieces []Piece, isAll bool, err error) {
	isTicked, whole := map[int]bool{}, 0
	for _, tick := range ticks {
		if tick.File < 0 || tick.File >= len(sheet.Files) || isTicked[tick.File] {
			return nil, false, fmt.Errorf("file %d is not in the change, or is chosen twice", tick.File)
		}
		isTicked[tick.File] = true
		f := sheet.Files[tick.File]
		if len(tick.Parts) > 0 && !slices.Equal(tick.Parts, f.Parts) {
			some, err := s.piecesByKey(ctx, f, tick.Parts)
			if err != nil {
				return nil, false, err
			}
			pieces = append(pieces, some...)
			continue
		}
		whole++
		pieces = append(pieces, Piece{Op: f.Op, Kind: WholeFile})
		if f.From != nil {
			pieces = append(pieces, Piece{Op: *f.From, Kind: WholeFile})
		}
	}
	return pieces, whole == len(sheet.Files), nil
}

func (s *Store) piecesByKey(ctx context.Context, f SheetFile, keys []string) (chosen []Piece, err error) {
	pieces, err := s.Pieces(ctx, f.Op, AnyText)
	if err != nil {
		return nil, err
	}
	for i, key := range f.Parts {
		if slices.Contains(keys, key) {
			chosen = append(chosen, pieces[i])
		}
	}
	if len(chosen) != len(keys) {
		return nil, fmt.Errorf("%s has no such hunk", f.Name)
	}
	return chosen, nil
}

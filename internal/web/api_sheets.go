package web

import (
	"cmp"
	"context"
	"crypto/sha256"
	"encoding/hex"
	"errors"
	"fmt"
	"net/http"
	"slices"
	"strconv"
	"sync"

	"understudy/executor"
	"understudy/internal/app"
	"understudy/internal/change"
	"understudy/internal/sys/fault"
	"understudy/internal/web/rows"
)

// sheets holds the latest few, since the page asks for one file at a time. One with a given identity never changes.
type sheets struct {
	mu     sync.Mutex
	latest []*change.Sheet
}

const keptSheets = 6

func (s *sheets) keep(sheet *change.Sheet) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.latest = slices.DeleteFunc(s.latest, func(kept *change.Sheet) bool { return kept.Identity == sheet.Identity })
	s.latest = slices.Insert(s.latest[:min(len(s.latest), keptSheets-1)], 0, sheet)
}

func (s *sheets) find(identity string) *change.Sheet {
	s.mu.Lock()
	defer s.mu.Unlock()
	if i := slices.IndexFunc(s.latest, func(kept *change.Sheet) bool { return kept.Identity == identity }); i >= 0 {
		return s.latest[i]
	}
	return nil
}

func (s *Server) load(ctx context.Context, c *app.Call, r *http.Request) (*change.Sheet, error) {
	sheet, err := c.Sheet(ctx, app.Subject{ID: r.PathValue("id"), Since: r.FormValue("since")})
	if err == nil {
		s.sheets.keep(sheet)
	}
	return sheet, err
}

type sheet struct {
	Identity string `json:"identity"`
	Root     string `json:"root"`
	Files    []file `json:"files"`
	change.Size
}

type file struct {
	Name    string `json:"name"`
	OldName string `json:"old_name,omitempty"`
	Path    string `json:"path"`    // as a change.Spot may have it
	Version string `json:"version"` // it is another once the file would be
	Kind    string `json:"kind"`    // create, modify, delete or rename
	change.Size
	Lines     int      `json:"lines"`
	Parts     []string `json:"parts,omitempty"`
	Remarks   []string `json:"remarks,omitempty"`
	OldBytes  int64    `json:"old_bytes"`
	NewBytes  int64    `json:"new_bytes"`
	Link      bool     `json:"link,omitempty"`
	Binary    bool     `json:"binary,omitempty"`
	TooLarge  bool     `json:"too_large,omitempty"`
	Unseen    bool     `json:"unseen,omitempty"`
	Generated bool     `json:"generated,omitempty"`
	Repeats   string   `json:"repeats,omitempty"`
	Protected string   `json:"protected,omitempty"`
	Conflict  string   `json:"conflict,omitempty"`
	Note      string   `json:"note,omitempty"`
}

func versionOf(op change.Op) string {
	sum := sha256.Sum256(fmt.Append(nil, op.New.Type, op.New.Digest, op.New.Executable(), op.Protected))
	return hex.EncodeToString(sum[:8])
}

func fileOf(f change.SheetFile) file {
	op := f.Op
	shown := file{
		Name: f.Name, OldName: f.OldName, Path: op.Path, Version: versionOf(op), Kind: string(op.Kind()),
		Size: f.Size, Lines: f.Lines, Parts: f.Parts, Remarks: f.Remarks, OldBytes: f.Old().Size, NewBytes: op.New.Size,
		Link: op.Old.Type == executor.Symlink || op.New.Type == executor.Symlink, Binary: f.Binary, TooLarge: f.TooLarge,
		Unseen: f.Unseen, Generated: f.IsMade, Repeats: f.Repeats, Protected: op.Protected, Conflict: op.Conflict, Note: op.Note,
	}
	if f.From != nil {
		shown.Kind = "rename"
		shown.Protected, shown.Conflict = cmp.Or(op.Protected, f.From.Protected), cmp.Or(op.Conflict, f.From.Conflict)
	}
	return shown
}

func (s *Server) sheet(ctx context.Context, c *app.Call, r *http.Request) (*sheet, error) {
	laidOut, err := s.load(ctx, c, r)
	if err != nil {
		return nil, err
	}
	shown := &sheet{Identity: laidOut.Identity, Root: laidOut.Root, Files: []file{}, Size: laidOut.Size}
	for _, f := range laidOut.Files {
		shown.Files = append(shown.Files, fileOf(f))
	}
	return shown, nil
}

// opened is a file of the sheet that a request has seen, with its content.
type opened struct {
	change.SheetFile
	old, now []byte
}

func (s *Server) open(ctx context.Context, c *app.Call, r *http.Request) (o opened, err error) {
	seen := r.FormValue("seen")
	laidOut := s.sheets.find(seen)
	if laidOut == nil {
		if laidOut, err = s.load(ctx, c, r); err != nil {
			return o, err
		}
	}
	i, err := strconv.Atoi(r.PathValue("file"))
	switch {
	case laidOut.Identity != seen:
		return o, fault.Stale.Errorf("the change is no longer as it was shown")
	case err != nil || i < 0 || i >= len(laidOut.Files):
		return o, fault.NotFound.Errorf("the change has no such file")
	case laidOut.Files[i].TooLarge:
		return o, fault.OverLimit.Errorf("the file is too large to show")
	}
	o.SheetFile = laidOut.Files[i]
	o.old, o.now, err = c.Versions(ctx, o.SheetFile)
	return o, err
}

func (s *Server) openText(ctx context.Context, c *app.Call, r *http.Request) (opened, error) {
	o, err := s.open(ctx, c, r)
	if err == nil && o.Binary {
		err = errors.New("a binary file has no lines")
	}
	return o, err
}

func (s *Server) hunks(ctx context.Context, c *app.Call, r *http.Request) (*rows.File, error) {
	o, err := s.openText(ctx, c, r)
	if err != nil {
		return nil, err
	}
	return new(rows.Of(o.Name, o.old, o.now)), nil
}

const maxAskedLines = 1000

func (s *Server) lines(ctx context.Context, c *app.Call, r *http.Request) ([]rows.Row, error) {
	first, _ := strconv.Atoi(r.FormValue("first")) // zero is refused
	last, _ := strconv.Atoi(r.FormValue("last"))
	if first < 1 || last < first || last-first >= maxAskedLines {
		return nil, fault.OverLimit.Errorf("first and last must span from 1 to %d lines", maxAskedLines)
	}
	o, err := s.openText(ctx, c, r)
	if err != nil {
		return nil, err
	}
	return rows.Between(o.Name, o.now, first, last), nil
}

// imageTypes can hold no script. An SVG can, and is shown as the text that it is.
var imageTypes = []string{"image/png", "image/jpeg", "image/gif", "image/webp", "image/bmp", "image/x-icon"}

const maxImageBytes = 20 << 20

// image answers 204 for a version that is no image.
func (s *Server) image(w http.ResponseWriter, r *http.Request) {
	o, err := call(r.Context(), s, func(ctx context.Context, c *app.Call) (opened, error) { return s.open(ctx, c, r) })
	content := o.now
	if r.FormValue("side") == "old" {
		content = o.old
	}
	switch kind := http.DetectContentType(content); {
	case err != nil:
		answer(w, nil, err)
	case !slices.Contains(imageTypes, kind):
		w.WriteHeader(http.StatusNoContent)
	case len(content) > maxImageBytes:
		answer(w, nil, fault.OverLimit.Errorf("the image is too large to show: it is past %d MiB", maxImageBytes>>20))
	default:
		w.Header().Set("Content-Type", kind)
		_, _ = w.Write(content) // the tab has gone
	}
}

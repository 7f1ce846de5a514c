package change

import (
	"bytes"
	"context"
	"io"
	"slices"

	"understudy/executor"
	"understudy/internal/change/diff"
	"understudy/internal/text"
	"understudy/internal/text/align"
)

// Progress says where a change stands, beside the project and the later changes.
type Progress struct {
	InProject  bool   `json:"in_project,omitempty"`  // the project has all of its edits
	HeldBy     string `json:"held_by,omitempty"`     // a later change that has them all
	NeedsMerge bool   `json:"needs_merge,omitempty"` // one of its files has changed since
}

// Progress returns that of each of some changes, which are newest first. What cannot be read holds nothing.
func (s *Store) Progress(ctx context.Context, changes []*Change) []Progress {
	h := &holdings{Store: s, ctx: ctx, tree: newTree(), host: map[string]executor.State{}, contents: map[string][]byte{}, added: map[[2]string][]byte{}}
	defer h.tree.close()
	all := make([]Progress, len(changes))
	written := make([]map[string]Op, len(changes))
	for i, c := range changes {
		files := h.edits(c)
		all[i].InProject = h.holdsAll(nil, files)
		for j := 0; j < i && all[i].HeldBy == "" && !all[i].InProject; j++ {
			if written[j] != nil && h.holdsAll(written[j], files) {
				all[i].HeldBy = changes[j].ID
			}
		}
		if all[i] == (Progress{}) {
			written[i] = c.Ops.ByPath()
			all[i].NeedsMerge = slices.ContainsFunc(c.Ops, func(op Op) bool {
				return !op.IsFolder() && !h.onHost(op).Same(op.Old) && !h.onHost(op).Same(op.New)
			})
		}
	}
	return all
}

type holdings struct {
	*Store
	ctx  context.Context
	tree *tree
	host map[string]executor.State

	contents map[string][]byte // by digest
	size     int
	added    map[[2]string][]byte // by an op's digests
}

// maxCachedBytes bounds what holdings keep of files' content.
const maxCachedBytes = 64 << 20

func (h *holdings) cached(version executor.State, read func() ([]byte, error)) ([]byte, error) {
	if content, has := h.contents[version.Digest]; has {
		return content, nil
	}
	content, err := read()
	if h.size+len(content) <= maxCachedBytes && err == nil {
		h.contents[version.Digest], h.size = content, h.size+len(content)
	}
	return content, err
}

// firstAdded returns the start of what an op adds, which all that holds it must have, or nothing.
func (h *holdings) firstAdded(op Op) []byte {
	key := [2]string{op.Old.Digest, op.New.Digest}
	if line, isKnown := h.added[key]; isKnown {
		return line
	}
	before, after, err := h.versions(h.ctx, op)
	if h.added[key] = nil; err != nil || text.IsBinary(after.content) {
		return nil
	}
	for edit := range align.Texts(before.content, after.content, text.LineEnd(after.content)) {
		if lines := after.content[edit.New.From:edit.New.To]; len(lines) > 0 {
			h.added[key] = bytes.Clone(lines[:min(len(lines), 1000)])
			break
		}
	}
	return h.added[key]
}

// edits returns a change's files. One that it moves counts as an edit of what it was, so that later edits to it do not hide the move.
func (h *holdings) edits(c *Change) Ops {
	files := c.Ops.Files()
	sources, _ := h.sourcesOf(h.ctx, files)
	for i, op := range files {
		if source, isMoved := sources[op.Abs()]; isMoved {
			files[i].Old = source.Old
		}
	}
	return files
}

func (h *holdings) onHost(op Op) executor.State {
	if _, isKnown := h.host[op.Abs()]; !isKnown {
		now, err := h.tree.state(op.Root, op.Path)
		if h.host[op.Abs()] = now; err != nil {
			h.host[op.Abs()] = executor.State{Type: executor.Special}
		}
	}
	return h.host[op.Abs()]
}

// holdsAll reports whether the project, with some ops applied, has all the edits of others.
func (h *holdings) holdsAll(applied map[string]Op, ops Ops) bool {
	return !slices.ContainsFunc(ops, func(op Op) bool {
		if later, has := applied[op.Abs()]; has {
			return !h.holds(later.New, op, func() ([]byte, error) { return h.Content(h.ctx, later.New) })
		}
		return !h.holds(h.onHost(op), op, func() ([]byte, error) { return h.readHost(op) })
	})
}

func (h *holdings) holds(version executor.State, op Op, read func() ([]byte, error)) bool {
	lacksMode := op.Old.Executable() != op.New.Executable() && version.Executable() != op.New.Executable()
	switch {
	case version.Same(op.New):
		return true
	case version.Same(op.Old), !areFiles(op.Old, op.New, version), op.Conflict != "", lacksMode, version.Size > maxMergedBytes:
		return false
	}
	content, err := h.cached(version, read)
	if err != nil || !bytes.Contains(content, h.firstAdded(op)) {
		return false
	}
	before, after, err := h.versions(h.ctx, op)
	if err != nil {
		return false
	}
	isAnother := op.Old.Same(op.New) && linesOf(content).likeness(after.content) <= minLikeness // than the file that was moved there
	return !isAnother && diff.Holds(content, before.content, after.content)
}

func (h *holdings) readHost(op Op) (content []byte, err error) {
	e, err := h.tree.look(op.Root, op.Path)
	if err == nil {
		_, err = e.state(func(r io.Reader) (_ string, err error) {
			content, err = io.ReadAll(io.LimitReader(r, maxMergedBytes))
			return "", err
		})
	}
	return content, err
}

package stage

import (
	"bytes"
	"cmp"
	"context"
	"errors"
	"fmt"
	"io/fs"
	"path/filepath"
	"strings"

	"github.com/bluekeyes/go-gitdiff/gitdiff"

	"understudy/executor"
	"understudy/internal/sys/gitrepo"
	"understudy/internal/text"
)

// The modes that git gives what is no regular file.
const (
	linkMode      = 0o120000
	submoduleMode = 0o160000
)

// patched is one file of a patch, as it is to become.
type patched struct {
	from, to string // real paths; "" for none
	typ      executor.Type
	mode     fs.FileMode // zero: as it is
	content  string
	moves    bool
}

func (t *tree) patch(ctx context.Context, given string) error {
	p, err := parsePatch(given, func(name string) bool { return t.Has(ctx, inTop(t.Dir, name)) })
	if err != nil {
		return err
	}
	top := t.Dir
	if repo, ok := gitrepo.Find(top); ok && p.isGits {
		top = repo.Top
	}
	for _, files := range p.commits {
		if err := t.patchCommit(ctx, top, files); err != nil {
			return err
		}
	}
	return nil
}

// patchCommit reads every file before it writes any, since they all start from one tree.
// A file that comes again starts another, as where two patches were joined.
func (t *tree) patchCommit(ctx context.Context, top string, files []*gitdiff.File) error {
	var waiting []patched
	isWaiting := map[string]bool{}
	for _, f := range files {
		subject := cmp.Or(f.OldName, f.NewName)
		if isWaiting[subject] && !f.IsCopy {
			if err := t.settle(ctx, waiting); err != nil {
				return err
			}
			waiting, isWaiting = nil, map[string]bool{}
		}
		p, err := t.patchFile(ctx, top, f)
		if err != nil {
			return fmt.Errorf("the patch does not apply: %w", err)
		}
		waiting, isWaiting[cmp.Or(f.NewName, f.OldName)] = append(waiting, p), true
	}
	return t.settle(ctx, waiting)
}

func inTop(top, name string) string {
	if name = filepath.FromSlash(name); filepath.IsAbs(name) {
		return name
	}
	return filepath.Join(top, name)
}

// settle removes first, so that a file may take the place of one that moves.
func (t *tree) settle(ctx context.Context, files []patched) error {
	for _, p := range files {
		if p.to != "" && !p.moves {
			continue
		}
		if err := errors.Join(t.remove(ctx, p.from), t.prune(ctx, filepath.Dir(p.from))); err != nil {
			return err
		}
	}
	for _, p := range files {
		if p.to == "" {
			continue
		}
		info, err := t.entry(ctx, p.to) // the patch may have made a link on the way to it
		if err != nil {
			return err
		} else if p.from != info.Path && info.Type != executor.Absent {
			return fmt.Errorf("the patch does not apply: it makes %s, which exists", t.Show(p.to))
		}
		if err := t.put(ctx, info.Path, p.typ, p.mode, p.content); err != nil {
			return err
		}
	}
	return nil
}

// prune removes the folders that a patch has emptied, as git does.
func (t *tree) prune(ctx context.Context, dir string) error {
	for ; dir != t.Dir && dir != t.Top(dir); dir = filepath.Dir(dir) {
		if entries, err := t.ReadDir(ctx, dir); err != nil || len(entries) > 0 {
			return err
		}
		if err := t.Remove(ctx, dir); err != nil {
			return err
		}
	}
	return nil
}

func (t *tree) patchFile(ctx context.Context, top string, f *gitdiff.File) (p patched, err error) {
	if f.OldMode == submoduleMode || f.NewMode == submoduleMode {
		return p, fmt.Errorf("%s is a submodule, which no change can hold", cmp.Or(f.NewName, f.OldName))
	}
	p = patched{typ: executor.File, mode: f.NewMode.Perm(), moves: f.IsRename}
	var old string
	if !f.IsNew {
		info, err := t.entry(ctx, inTop(top, f.OldName))
		if err != nil {
			return p, err
		}
		p.from, p.typ = info.Path, info.Type
		if old, err = t.contentOf(ctx, info); err != nil {
			return p, err
		}
		if (f.IsRename || f.IsCopy) && p.mode == 0 {
			p.mode = info.Mode
		}
	}
	if !f.IsDelete {
		if p.to, err = t.Scope.Abs(inTop(top, f.NewName)); err != nil {
			return p, err
		}
	}
	if f.NewMode == linkMode {
		p.typ = executor.Symlink
	}
	if p.content, err = applyFile(f, old); err != nil {
		return p, fmt.Errorf("%s: %w", cmp.Or(f.OldName, f.NewName), err)
	}
	return p, nil
}

func (t *tree) contentOf(ctx context.Context, info executor.FileInfo) (string, error) {
	switch info.Type {
	case executor.Absent:
		return "", fmt.Errorf("%s does not exist", t.Show(info.Path))
	case executor.Symlink:
		return info.Link, nil
	}
	content, err := t.ReadFile(ctx, info.Path, int64(t.Config.Limits.MaxReadBytes))
	return string(content), err
}

func applyFile(f *gitdiff.File, old string) (content string, err error) {
	switch {
	case f.IsBinary && f.BinaryFragment == nil:
		return "", errors.New("it is binary, and the patch does not hold it; use `git diff --binary`")
	case f.IsBinary:
		return applyBinary(f, old)
	case len(f.TextFragments) > 0 && text.IsBinary([]byte(old)):
		return "", errors.New("it is binary or UTF-16, not UTF-8 text")
	}
	if content, err = applyHunks(f.TextFragments, old); err == nil && f.IsDelete && content != "" {
		return "", errors.New("it has lines that the patch, which deletes it, does not")
	}
	return content, err
}

// applyBinary holds the file against its id, since a binary patch has no lines to match.
func applyBinary(f *gitdiff.File, old string) (string, error) {
	isOld := func(format gitrepo.Format) bool {
		hash := format.New()
		fmt.Fprintf(hash, "blob %d\x00%s", len(old), old)
		return strings.HasPrefix(fmt.Sprintf("%x", hash.Sum(nil)), f.OldOIDPrefix)
	}
	if !f.IsNew && !isOld(gitrepo.SHA1) && !isOld(gitrepo.SHA256) {
		return "", errors.New("it is not the binary file that the patch was made of")
	}
	var content bytes.Buffer
	err := gitdiff.Apply(&content, strings.NewReader(old), f)
	return content.String(), err
}

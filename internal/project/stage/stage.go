// Package stage makes a change of a caller's own edits, with no model. They are made in a container, as a model's are.
package stage

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io/fs"
	"path/filepath"
	"slices"
	"strings"

	"understudy/executor"
	"understudy/internal/change"
	"understudy/internal/sandbox"
	"understudy/internal/sys/fault"
	"understudy/internal/text"
	"understudy/policy"
)

// Request is made in the order of its fields, but for what has a range of lines, which comes first.
type Request struct {
	Writes  []Write
	Patch   string
	Edits   []Edit
	Deletes []string

	Source string // the tool or the command
	Dir    string // where the paths of a patch that is not git's start
	On     string
}

// Write replaces a file, or a range of its lines.
type Write struct {
	Path    string `json:"path"`
	Content string `json:"content"`
}

// Edit replaces the one place in a file, or in a range of its lines, that holds Search.
type Edit struct {
	Path    string `json:"path"`
	Search  string `json:"search"`
	Replace string `json:"replace"`
}

// Staged is the outcome of a Request.
type Staged struct {
	change.Receipt
	Warnings []string `json:"warnings,omitempty"`
	Note     string   `json:"note,omitempty"`
}

// Brief is a Staged with no list of files.
type Brief struct {
	change.BriefReceipt
	Warnings []string `json:"warnings,omitempty"`
	Note     string   `json:"note,omitempty"`
}

// Brief returns that.
func (s *Staged) Brief() Brief { return Brief{s.Briefly(), s.Warnings, s.Note} }

const maxItems = 10_000

// Stage stages all of a request, or nothing.
func Stage(ctx context.Context, box *sandbox.Sandbox, changes *change.Store, scope *policy.Scope, req Request) (*Staged, error) {
	switch items := len(req.Writes) + len(req.Edits) + len(req.Deletes); {
	case items == 0 && strings.TrimSpace(req.Patch) == "":
		return nil, errors.New("there is nothing to stage; give edits, writes, deletes or a patch")
	case items > maxItems:
		return nil, fault.OverLimit.Errorf("%d edits, writes and deletes are past the limit of %d; give a patch", items, maxItems)
	}
	session, err := box.OpenOn(ctx, scope, req.Dir, req.On)
	if err != nil {
		return nil, err
	}
	defer session.End()
	t := &tree{Session: session, touched: map[string]bool{}}
	if err := t.apply(ctx, req); err != nil {
		return nil, fmt.Errorf("nothing was staged: %w", sandbox.Cause(ctx, err))
	}
	origin := change.Origin{Source: req.Source, Summary: text.Some(t.names, 3), Invites: func(path string) bool { return t.touched[path] }}
	receipt, err := session.Stage(ctx, origin)
	if err != nil {
		return nil, err
	}
	if err := t.checkWhole(receipt); err != nil {
		if receipt.Change != nil {
			_, undone := changes.Discard(context.WithoutCancel(ctx), scope, receipt.ChangeID)
			err = errors.Join(err, undone)
		}
		return nil, err
	}
	staged := &Staged{Receipt: receipt, Warnings: session.Warnings()}
	if !session.Adds(receipt.Change) {
		staged.Note = "The edits change nothing."
	}
	return staged, nil
}

// tree is the container's view, and what has been done to it.
type tree struct {
	*sandbox.Session
	touched map[string]bool
	names   []string // of those, in order
}

func (t *tree) apply(ctx context.Context, req Request) error {
	writes, edits, err := t.applyRanges(ctx, req)
	if err != nil {
		return err
	}
	for _, w := range writes {
		if err := t.write(ctx, w); err != nil {
			return err
		}
	}
	if strings.TrimSpace(req.Patch) != "" {
		if err := t.patch(ctx, req.Patch); err != nil {
			return err
		}
	}
	for _, e := range edits {
		if err := t.edit(ctx, e); err != nil {
			return err
		}
	}
	for _, name := range req.Deletes {
		if err := t.delete(ctx, name); err != nil {
			return err
		}
	}
	return nil
}

// checkWhole refuses a change from which something that the caller named was left out.
func (t *tree) checkWhole(r change.Receipt) error {
	if len(r.LeftOut) == 0 {
		return nil
	}
	staged := cmp.Or(r.Change, &change.Change{}).Ops.ByPath()
	for path := range t.touched {
		if _, isStaged := staged[path]; !isStaged {
			return fmt.Errorf("nothing was staged: %s is %s", r.LeftOut[0].Examples[0], r.LeftOut[0].Reason)
		}
	}
	return nil
}

// entry resolves a caller's path up to a final link, if that may be written.
func (t *tree) entry(ctx context.Context, name string) (info executor.FileInfo, err error) {
	if strings.TrimSpace(name) == "" {
		return info, errors.New("a path is empty")
	}
	abs, err := t.Scope.Abs(name)
	if err == nil {
		err = t.Check(abs)
	}
	if err == nil {
		info, err = t.Stat(ctx, abs)
	}
	if err == nil {
		err = t.Check(info.Path)
	}
	if err != nil {
		return info, err
	}
	below := strings.Split(strings.ToLower(strings.TrimPrefix(info.Path, t.Top(info.Path))), string(filepath.Separator))
	switch {
	case slices.Contains(t.Scope.Tops(), info.Path):
		return info, fmt.Errorf("%s is the project's folder itself; give a path in it", name)
	case slices.Contains(below, ".git"):
		return info, fault.Denied.Errorf("%s is one of git's own files, which cannot be changed", name)
	}
	return info, nil
}

// file is entry for a file that need not exist. It follows a final link.
func (t *tree) file(ctx context.Context, name string) (executor.FileInfo, error) {
	info, err := t.entry(ctx, name)
	if err == nil && info.Type == executor.Symlink {
		info, err = t.entry(ctx, info.Target)
	}
	if err == nil && info.Type != executor.File && info.Type != executor.Absent {
		err = fmt.Errorf("%s is not a regular file", name)
	}
	return info, err
}

func (t *tree) put(ctx context.Context, path string, typ executor.Type, mode fs.FileMode, content string) error {
	if limit := int(t.Config.Limits.MaxReadBytes); len(content) > limit {
		return fault.OverLimit.Errorf("%s would be past the limit of %d bytes (limits.max_read_bytes)", t.Show(path), limit)
	}
	t.touch(path)
	return t.Put(ctx, path, typ, mode, strings.NewReader(content))
}

func (t *tree) remove(ctx context.Context, path string) error {
	t.touch(path)
	return t.Remove(ctx, path)
}

func (t *tree) touch(path string) {
	if !t.touched[path] {
		t.Keep(path)
		t.touched[path], t.names = true, append(t.names, t.Show(path))
	}
}

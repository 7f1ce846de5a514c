package change

import (
	"context"
	"errors"
	"fmt"
	"path/filepath"
	"strings"

	"understudy/executor"
	"understudy/internal/change/digest"
)

// digestOf returns the text that tells the ops in few words.
func (s *Store) digestOf(ctx context.Context, v View, root string) (string, error) {
	var d digest.Digest
	sources, err := s.sourcesOf(ctx, v.Ops)
	if err != nil {
		return "", err
	}
	isMoved := map[string]bool{}
	for _, source := range sources {
		isMoved[source.ID] = true
	}
	for _, op := range v.Ops.Files() {
		if isMoved[op.ID] {
			continue
		}
		f := digest.File{Name: nameIn(root, op), Within: v.Lines[op.Abs()]}
		if source, has := sources[op.ID]; has {
			op.Old, f.From = source.Old, nameIn(root, source)
		}
		before, beforeErr := s.version(ctx, op.Old)
		after, afterErr := s.version(ctx, op.New)
		if err := errors.Join(beforeErr, afterErr); err != nil {
			return "", err
		}
		remarks := op.remarks()
		switch {
		case op.Old.Digest == op.New.Digest:
		case before.binary(OnlyUTF8) || after.binary(OnlyUTF8):
			remarks = append(remarks, fmt.Sprintf("binary, %d bytes in place of %d", op.New.Size, op.Old.Size))
		default:
			f.Old, f.New = string(before.content), string(after.content)
			f.Verbatim = op.Old.Type == executor.Symlink || op.New.Type == executor.Symlink
		}
		f.Remark = strings.Join(remarks, ", ")
		d.Add(f)
	}
	return d.String(), nil
}

func nameIn(root string, op Op) string {
	name, _ := filepath.Rel(root, op.Abs()) // both are absolute
	return filepath.ToSlash(name)
}

// remarks says what an op does that its lines do not show.
func (op Op) remarks() (remarks []string) {
	noun := func(s executor.State) string {
		return map[executor.Type]string{executor.File: "file", executor.Symlink: "symlink", executor.Dir: "folder"}[s.Type]
	}
	switch {
	case op.Old.Type == executor.Absent:
		remarks = append(remarks, "new "+noun(op.New))
	case op.New.Type == executor.Absent:
		return []string{"deleted " + noun(op.Old)}
	case op.Old.Type != op.New.Type:
		remarks = append(remarks, "a "+noun(op.New)+" in place of a "+noun(op.Old))
	case op.New.Type == executor.Symlink:
		remarks = append(remarks, "symlink")
	}
	switch was, is := op.Old.Executable(), op.New.Executable(); {
	case is && !was:
		remarks = append(remarks, "now executable")
	case was && !is:
		remarks = append(remarks, "no longer executable")
	}
	return remarks
}

package change

import (
	"bytes"
	"context"
	"fmt"
	"path/filepath"
	"strings"

	"understudy/executor"
	"understudy/internal/change/diff"
	"understudy/internal/change/digest"
	"understudy/internal/text"
)

// maxDigestedLines bounds both versions of a file together.
const maxDigestedLines = 200_000

// digestOf returns the text that tells the ops in few words.
func (s *Store) digestOf(ctx context.Context, v View, root string) (string, error) {
	var d digest.Digest
	sources, err := s.sourcesOf(ctx, v.Ops)
	if err != nil {
		return "", err
	}
	isMoved := map[string]bool{}
	for _, source := range sources {
		isMoved[source.Abs()] = true
	}
	for _, op := range v.Ops.Files() {
		if isMoved[op.Abs()] {
			continue
		}
		f := digest.File{Name: nameIn(root, op), Within: v.Lines[op.Abs()]}
		if source, has := sources[op.Abs()]; has {
			op.Old, f.From = source.Old, nameIn(root, source)
		}
		before, after, err := s.versions(ctx, op)
		if err != nil {
			return "", err
		}
		remarks := op.remarks()
		switch {
		case op.Old.Digest == op.New.Digest:
		case before.binary(OnlyUTF8) || after.binary(OnlyUTF8):
			remarks = append(remarks, fmt.Sprintf("binary, %d bytes in place of %d", op.New.Size, op.Old.Size))
		case bytes.Count(before.content, []byte{'\n'})+bytes.Count(after.content, []byte{'\n'}) > maxDigestedLines:
			added, removed := diff.Count(before.content, after.content)
			remarks = append(remarks, fmt.Sprintf("summarised, as it is too long: %s added, %d removed", text.Count(added, "line"), removed))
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

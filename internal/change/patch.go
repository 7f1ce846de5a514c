package change

import (
	"bufio"
	"bytes"
	"context"
	"crypto/sha256"
	"fmt"
	"io"
	"os"
	"slices"

	"understudy/internal/change/diff"
	"understudy/internal/sys/gitrepo"
)

// PatchRoot returns the folder that a patch's paths start from. In a
// repository that is its top: anywhere below, git apply skips other paths silently.
func (ops Ops) PatchRoot() string {
	root := commonPath(ops.roots())
	if repo, ok := gitrepo.Find(root); ok {
		return repo.Top
	}
	return root
}

// Encoding says which files a patch shows as lines.
type Encoding bool

const (
	// AnyText shows all that git would.
	AnyText Encoding = false
	// OnlyUTF8 treats text in other encodings as binary, so that the patch survives JSON.
	OnlyUTF8 Encoding = true
)

// WritePatch writes the ops as a patch for git apply. A patch has no way to name an empty folder.
//
// Where the host changed a file during the run, the patch would take that back. It is then
// only for reading: that file's part is a comment, and its first line makes git refuse the rest.
func (s *Store) WritePatch(ctx context.Context, w io.Writer, ops Ops, enc Encoding) error {
	return s.writePatch(ctx, w, ops, ops.PatchRoot(), enc, false)
}

// WriteDiff is WritePatch for a person, who may pipe it to git. Git refuses one with a protected file, unless that is allowed.
// With toRead, very large edits are summarised.
func (s *Store) WriteDiff(ctx context.Context, w io.Writer, ops Ops, allowProtected, toRead bool) error {
	if !allowProtected && len(ops.protected()) > 0 {
		if _, err := io.WriteString(w, notToApply+" without --allow-protected: a file below needs a review.\n"); err != nil {
			return err
		}
	}
	return s.writePatch(ctx, w, ops, ops.PatchRoot(), AnyText, toRead)
}

// notToApply starts a hunk of no file, for which git refuses a whole patch.
const notToApply = "@@ -0,0 +0,0 @@ Not to be applied"

// WriteHunks writes a patch that is only to be read: with so many lines of context, and no word of conflicts.
func (s *Store) WriteHunks(ctx context.Context, w io.Writer, ops Ops, root string, contextLines int) error {
	ops = slices.Clone(ops)
	for i := range ops {
		ops[i].Conflict = ""
	}
	return s.writeStyled(ctx, w, ops, root, patchStyle{enc: OnlyUTF8, format: formatAt(root), context: contextLines})
}

func (s *Store) writePatch(ctx context.Context, w io.Writer, ops Ops, root string, enc Encoding, toRead bool) error {
	return s.writeStyled(ctx, w, ops, root, patchStyle{enc, formatAt(root), diff.Context, toRead})
}

func (s *Store) writeStyled(ctx context.Context, w io.Writer, ops Ops, root string, style patchStyle) error {
	out := bufio.NewWriterSize(w, 64<<10)
	if ops.firstConflict() != nil {
		_, _ = out.WriteString(notToApply + ": a file below was edited on the host during the run.\n") // Flush has the error
	}
	for _, op := range ops {
		before, after, err := s.versions(ctx, op)
		if err != nil {
			return err
		}
		part, name := out, nameIn(root, op)
		var commented bytes.Buffer
		if op.Conflict != "" {
			part = bufio.NewWriter(&commented)
		}
		if op.Old.Type == op.New.Type {
			writeFilePatch(part, name, before, after, style)
		} else { // git knows no change of type
			writeFilePatch(part, name, before, version{}, style)
			writeFilePatch(part, name, version{}, after, style)
		}
		if part != out {
			_ = part.Flush() // into memory
		}
		for line := range bytes.Lines(commented.Bytes()) {
			fmt.Fprintf(out, "# %s", line)
		}
	}
	return out.Flush()
}

// PatchFile returns the path of a file that holds the ops' patch, in UTF-8, with paths that start at root.
func (s *Store) PatchFile(ctx context.Context, ops Ops, root string) (string, error) {
	return s.keptFile(ops, fmt.Sprint(root, formatAt(root)), ".patch", func(w io.Writer) error { return s.writePatch(ctx, w, ops, root, OnlyUTF8, false) })
}

// fileToRead is PatchFile with very large edits summarised.
func (s *Store) fileToRead(ctx context.Context, ops Ops, root string) (string, error) {
	path, err := s.PatchFile(ctx, ops, root)
	if err != nil {
		return "", err
	}
	if info, err := os.Stat(path); err != nil || info.Size() <= maxShownBytes/2 { // context counts twice there
		return path, err
	}
	return s.keptFile(ops, fmt.Sprint(root, formatAt(root)), ".txt", func(w io.Writer) error { return s.writePatch(ctx, w, ops, root, OnlyUTF8, true) })
}

// keptFile writes a file once for some ops and a form.
func (s *Store) keptFile(ops Ops, form, ending string, write func(io.Writer) error) (string, error) {
	key := sha256.New()
	fmt.Fprintln(key, form, ops.Digest(), ops.inverse().Digest())
	for _, op := range ops {
		fmt.Fprintln(key, op.Conflict)
	}
	path := s.db.Path("patches", fmt.Sprintf("%x%s", key.Sum(nil)[:8], ending))
	if _, err := os.Stat(path); err == nil {
		return path, nil
	}
	temp, err := s.db.WriteTemp("patches", func(f *os.File) error { return write(f) })
	if err != nil {
		return "", fmt.Errorf("write the diff: %w", err)
	}
	return path, os.Rename(temp, path)
}

package change

import (
	"bufio"
	"bytes"
	"compress/zlib"
	"context"
	"crypto/sha256"
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"unicode/utf8"

	"github.com/aymanbagabas/go-udiff"
	"github.com/bluekeyes/go-gitdiff/gitdiff"

	"understudy/executor"
	"understudy/internal/sys/gitrepo"
	"understudy/internal/text"
	"understudy/internal/text/align"
)

// PatchRoot returns the folder that a patch's paths start from. In a
// repository that is its top: anywhere below, git apply skips other paths silently.
func (ops Ops) PatchRoot() string {
	var roots []string
	for _, op := range ops {
		roots = append(roots, op.Root)
	}
	root := commonPath(roots)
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
	return s.writePatch(ctx, w, ops, ops.PatchRoot(), enc)
}

// WriteDiff is WritePatch for a person, who may pipe it to git. Git refuses one with a protected file, unless that is allowed.
func (s *Store) WriteDiff(ctx context.Context, w io.Writer, ops Ops, allowProtected bool) error {
	if !allowProtected && len(ops.protected()) > 0 {
		if _, err := io.WriteString(w, notToApply+" without --allow-protected: a file below needs a review.\n"); err != nil {
			return err
		}
	}
	return s.WritePatch(ctx, w, ops, AnyText)
}

// notToApply starts a hunk of no file, for which git refuses a whole patch.
const notToApply = "@@ -0,0 +0,0 @@ Not to be applied"

// WriteHunks writes a patch that is only to be read: with so many lines of context, and no word of conflicts.
func (s *Store) WriteHunks(ctx context.Context, w io.Writer, ops Ops, root string, contextLines int) error {
	ops = slices.Clone(ops)
	for i := range ops {
		ops[i].Conflict = ""
	}
	return s.writeStyled(ctx, w, ops, root, patchStyle{OnlyUTF8, formatAt(root), contextLines})
}

func (s *Store) writePatch(ctx context.Context, w io.Writer, ops Ops, root string, enc Encoding) error {
	return s.writeStyled(ctx, w, ops, root, patchStyle{enc, formatAt(root), udiff.DefaultContextLines})
}

func (s *Store) writeStyled(ctx context.Context, w io.Writer, ops Ops, root string, style patchStyle) error {
	out := bufio.NewWriter(w)
	if ops.firstConflict() != nil {
		_, _ = out.WriteString(notToApply + ": a file below was edited on the host during the run.\n") // Flush has the error
	}
	for _, op := range ops {
		name, err := filepath.Rel(root, op.Abs())
		if err != nil {
			return err
		}
		before, beforeErr := s.version(ctx, op.Old)
		after, afterErr := s.version(ctx, op.New)
		if err := errors.Join(beforeErr, afterErr); err != nil {
			return err
		}
		name = filepath.ToSlash(name)
		var part bytes.Buffer
		if op.Old.Type == op.New.Type {
			writeFilePatch(&part, name, before, after, style)
		} else { // git knows no change of type
			writeFilePatch(&part, name, before, version{}, style)
			writeFilePatch(&part, name, version{}, after, style)
		}
		for line := range bytes.Lines(part.Bytes()) {
			if op.Conflict != "" {
				line = append([]byte("# "), line...)
			}
			_, _ = out.Write(line)
		}
	}
	return out.Flush()
}

// PatchFile returns the path of a file that holds the ops' patch, in UTF-8, with paths that start at root.
func (s *Store) PatchFile(ctx context.Context, ops Ops, root string) (string, error) {
	return s.keptFile(ops, fmt.Sprint(root, formatAt(root)), ".patch", func(w io.Writer) error { return s.writePatch(ctx, w, ops, root, OnlyUTF8) })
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

// Lines counts the lines that an op adds and removes. A binary file has none.
func (s *Store) Lines(ctx context.Context, op Op) (added, removed int, err error) {
	before, beforeErr := s.Content(ctx, op.Old)
	after, afterErr := s.Content(ctx, op.New)
	if err := errors.Join(beforeErr, afterErr); err != nil || text.IsBinary(before) || text.IsBinary(after) {
		return 0, 0, err
	}
	for line := range strings.Lines(hunks(before, after, 0)) {
		switch line[0] {
		case '+':
			added++
		case '-':
			removed++
		}
	}
	return added, removed, nil
}

// version is one side of a file's patch. Its mode is git's, and zero if there is no file.
type version struct {
	mode    int
	content []byte
}

func (s *Store) version(ctx context.Context, of executor.State) (v version, err error) {
	switch {
	case of.Type == executor.Symlink:
		v.mode = 0o120000
	case of.Executable():
		v.mode = 0o100755
	case of.Type == executor.File:
		v.mode = 0o100644
	}
	v.content, err = s.Content(ctx, of)
	return v, err
}

func (v version) binary(enc Encoding) bool {
	return text.IsBinary(v.content) || enc == OnlyUTF8 && !utf8.Valid(v.content)
}

// objectID is git's name for the content, which a binary patch must give in full.
func (v version) objectID(format gitrepo.Format) string {
	if v.mode == 0 {
		return strings.Repeat("0", 2*format.Size())
	}
	hash := format.New()
	fmt.Fprintf(hash, "blob %d\x00%s", len(v.content), v.content)
	return fmt.Sprintf("%x", hash.Sum(nil))
}

// formatAt returns the hash that git apply expects in a folder.
func formatAt(dir string) gitrepo.Format {
	if repo, ok := gitrepo.Find(dir); ok {
		return repo.Format()
	}
	return gitrepo.SHA1
}

type patchStyle struct {
	enc     Encoding
	format  gitrepo.Format
	context int // lines
}

func writeFilePatch(w io.Writer, name string, before, after version, style patchStyle) {
	if before.mode == 0 && after.mode == 0 {
		return
	}
	from, to := quoteName("a/"+name), quoteName("b/"+name)
	fmt.Fprintf(w, "diff --git %s %s\n", from, to)
	switch {
	case before.mode == 0:
		from = "/dev/null"
		fmt.Fprintf(w, "new file mode %o\n", after.mode)
	case after.mode == 0:
		to = "/dev/null"
		fmt.Fprintf(w, "deleted file mode %o\n", before.mode)
	case before.mode != after.mode:
		fmt.Fprintf(w, "old mode %o\nnew mode %o\n", before.mode, after.mode)
	}
	switch {
	case bytes.Equal(before.content, after.content):
	case before.binary(style.enc) || after.binary(style.enc):
		var packed bytes.Buffer
		zw := zlib.NewWriter(&packed)
		_, _ = zw.Write(after.content) // into memory
		_ = zw.Close()
		literal := gitdiff.BinaryFragment{Method: gitdiff.BinaryPatchLiteral, Size: int64(len(after.content)), RawData: packed.Bytes()}
		fmt.Fprintf(w, "index %s..%s\nGIT binary patch\n%s", before.objectID(style.format), after.objectID(style.format), literal.String())
	default:
		fmt.Fprintf(w, "--- %s\n+++ %s\n%s", from, to, hunks(before.content, after.content, style.context))
	}
}

func hunks(before, after []byte, contextLines int) string {
	old, now := slices.Collect(strings.Lines(string(before))), slices.Collect(strings.Lines(string(after)))
	offsets := make([]int, len(old)+1)
	for i, line := range old {
		offsets[i+1] = offsets[i] + len(line)
	}
	var edits []udiff.Edit
	for _, d := range align.Lists(old, now) {
		edits = append(edits, udiff.Edit{Start: offsets[d.Start], End: offsets[d.End], New: strings.Join(now[d.ReplStart:d.ReplEnd], "")})
	}
	unified, _ := udiff.ToUnified("", "", string(before), edits, contextLines) // the edits are its own
	return strings.TrimPrefix(unified, "--- \n+++ \n")
}

// quoteName quotes as git does, and also for a space, which git apply can misread.
func quoteName(name string) string {
	var b strings.Builder
	for _, c := range []byte(name) {
		switch {
		case c == '"' || c == '\\':
			b.Write([]byte{'\\', c})
		case c < ' ' || c >= 0x7f:
			fmt.Fprintf(&b, `\%03o`, c)
		default:
			b.WriteByte(c)
		}
	}
	if b.Len() == len(name) && !strings.Contains(name, " ") {
		return name
	}
	return `"` + b.String() + `"`
}

package change

import (
	"bufio"
	"bytes"
	"compress/zlib"
	"context"
	"fmt"
	"slices"
	"strings"
	"unicode/utf8"

	"github.com/bluekeyes/go-gitdiff/gitdiff"

	"understudy/executor"
	"understudy/internal/change/diff"
	"understudy/internal/sys/gitrepo"
	"understudy/internal/text"
)

// version is one side of a file's patch. Its mode is git's, and zero if there is no file.
type version struct {
	mode    int
	content []byte
}

func (s *Store) versions(ctx context.Context, op Op) (before, after version, err error) {
	if before, err = s.version(ctx, op.Old); err == nil {
		after, err = s.version(ctx, op.New)
	}
	return before, after, err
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
	return format.BlobID(int64(len(v.content)), bytes.NewReader(v.content)).String()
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
	context int  // lines
	toRead  bool // a file whose part is past maxShownBytes is summarised, and git then refuses the patch
}

// maxShownBytes is the most of one file's lines, old and new, that a patch for reading has.
const maxShownBytes = 4 << 20

const (
	binaryMark     = "GIT binary patch\n"
	summarisedMark = "@@ -0,0 +0,0 @@ Summarised"
)

// writeFilePatch leaves any error with the writer.
func writeFilePatch(w *bufio.Writer, name string, before, after version, style patchStyle) {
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
		_, _ = w.WriteString(modeLines(before, after))
	}
	if bytes.Equal(before.content, after.content) {
		return
	}
	isBinary := before.binary(style.enc) || after.binary(style.enc)
	hunks, fit := diff.Hunks(before.content, after.content, style.context), true
	if style.toRead && isBinary {
		fit = len(after.content) <= maxShownBytes
	} else if style.toRead {
		var all []diff.Hunk
		all, fit = hunksToRead(before, after, style.context)
		hunks = slices.Values(all)
	}
	switch {
	case !fit:
		fmt.Fprintf(w, "%s, as its edits are past %d MiB: %d bytes in place of %d.\n", summarisedMark, maxShownBytes>>20, len(after.content), len(before.content))
	case isBinary:
		fmt.Fprintf(w, "index %s..%s\n%s", before.objectID(style.format), after.objectID(style.format), binaryMark)
		writeLiteral(w, after.content)
	default:
		fmt.Fprintf(w, "--- %s\n+++ %s\n", from, to)
		for h := range hunks {
			h.Write(w)
		}
	}
}

func modeLines(before, after version) string {
	return fmt.Sprintf("old mode %o\nnew mode %o\n", before.mode, after.mode)
}

func hunksToRead(before, after version, context int) (hunks []diff.Hunk, fit bool) {
	size := 0
	for h := range diff.Hunks(before.content, after.content, context) {
		if size += h.Old.To - h.Old.From + h.New.To - h.New.From; size > maxShownBytes {
			return nil, false
		}
		hunks = append(hunks, h)
	}
	return hunks, true
}

// writeLiteral gives the library some lines' worth at a time, since that holds all of its text in memory.
func writeLiteral(w *bufio.Writer, content []byte) {
	const bytesInLine = 52
	packed := bytes.NewBuffer(make([]byte, 0, len(content)+len(content)/1000+64))
	zw, _ := zlib.NewWriterLevel(packed, zlib.BestSpeed) // the level is one that it has, and git's
	_, _ = zw.Write(content)                             // into memory
	_ = zw.Close()
	fmt.Fprintf(w, "literal %d\n", len(content))
	for chunk := range slices.Chunk(packed.Bytes(), 1024*bytesInLine) {
		fragment := gitdiff.BinaryFragment{Method: gitdiff.BinaryPatchLiteral, RawData: chunk}
		_, lines, _ := strings.Cut(fragment.String(), "\n")
		_, _ = w.WriteString(strings.TrimSuffix(lines, "\n"))
	}
	_ = w.WriteByte('\n')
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

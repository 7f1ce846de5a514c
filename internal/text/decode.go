package text

import (
	"regexp"
	"slices"
	"strings"

	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"
	"golang.org/x/text/unicode/norm"
)

// Decode returns a file's text as UTF-8 with no byte order mark. A file that has no mark is taken as it is.
// It serves all that only reads: an edit keeps the mark.
func Decode[T string | []byte](data T) T { return T(AppendDecoded(nil, []byte(data))) }

// AppendDecoded is Decode into a buffer.
func AppendDecoded(dst, data []byte) []byte {
	dst, _, _ = transform.Append(unicode.BOMOverride(transform.Nop), dst, data) // what is malformed is replaced
	return dst
}

// LineEnd returns the byte that ends a text's lines: LF, or CR if there is no LF between any two.
func LineEnd[T string | []byte](content T) byte {
	for i := range len(content) - 1 {
		if content[i] == '\n' {
			return '\n'
		}
	}
	return '\r'
}

// Lines returns a text's lines, with their ends.
func Lines(content string) []string {
	lines := strings.SplitAfter(content, string(LineEnd(content)))
	if last := len(lines) - 1; last > 0 && lines[last] == "\n" { // of a final CRLF
		lines[last-1], lines[last] = lines[last-1]+"\n", ""
	}
	return slices.DeleteFunc(lines, func(line string) bool { return line == "" })
}

// LiteralPattern returns the regular expression that matches a text, whether its accents are composed or not.
func LiteralPattern(s string) string {
	forms := []string{regexp.QuoteMeta(s), regexp.QuoteMeta(norm.NFC.String(s)), regexp.QuoteMeta(norm.NFD.String(s))}
	return strings.Join(slices.Compact(forms), "|")
}

// Package text cuts, classifies and escapes text that came from a file, a
// command or a model.
package text

import (
	"bytes"
	"fmt"
	"strconv"
	"strings"
	"unicode"
	"unicode/utf8"

	"understudy/internal/text/lazy"
)

// BOM is the UTF-8 byte order mark.
const BOM = "\ufeff"

// IsBinary applies git's test: a NUL near the start.
func IsBinary(data []byte) bool {
	return bytes.IndexByte(data[:min(len(data), 8000)], 0) >= 0
}

// Head returns at most the first n bytes of s, without splitting a character.
func Head(s string, n int) string {
	if len(s) <= n {
		return s
	}
	for i := n; i >= 0 && i > n-utf8.UTFMax; i-- {
		if utf8.RuneStart(s[i]) {
			return s[:i]
		}
	}
	return s[:n]
}

// Tail returns at most the last n bytes of s, without splitting a character.
func Tail(s string, n int) string {
	if len(s) <= n {
		return s
	}
	s = s[len(s)-n:]
	for i := 1; i < utf8.UTFMax && s != "" && !utf8.RuneStart(s[0]); i++ {
		s = s[1:]
	}
	return s
}

// Shorten cuts s to n bytes, and marks the cut.
func Shorten(s string, n int) string {
	if len(s) <= n {
		return s
	}
	return Head(s, n) + "…"
}

// Count writes a number with its noun, as in "1 file" and "2 files".
func Count(n int, noun string) string {
	if n != 1 {
		noun += "s"
	}
	return fmt.Sprintf("%d %s", n, noun)
}

// Some names the first n of a list, and counts the rest.
func Some(items []string, n int) string {
	if len(items) <= n {
		return strings.Join(items, ", ")
	}
	return fmt.Sprintf("%s and %d more", strings.Join(items[:n], ", "), len(items)-n)
}

// Squeezed has one space for each run of white space, and none at the ends.
func Squeezed(s string) string { return strings.Join(strings.Fields(s), " ") }

// BytesPerToken is the estimate where no model has counted.
const BytesPerToken = 4

// Tokens estimates those of s.
func Tokens(s string) int { return (len(s) + BytesPerToken - 1) / BytesPerToken }

// Printable escapes what would drive a terminal or reorder its text. Tabs and
// newlines stay.
func Printable(s string) string {
	var b strings.Builder
	for len(s) > 0 {
		r, size := utf8.DecodeRuneInString(s)
		broken := r == utf8.RuneError && size == 1
		if broken || unicode.IsControl(r) && r != '\n' && r != '\t' || unicode.Is(unicode.Bidi_Control, r) {
			b.WriteString(strings.Trim(strconv.QuoteToASCII(s[:size]), `"`))
		} else {
			b.WriteString(s[:size])
		}
		s = s[size:]
	}
	return b.String()
}

// OneLine is Printable for a name or a label, which must not start a new line.
func OneLine(s string) string {
	return strings.NewReplacer("\n", `\n`, "\t", `\t`).Replace(Printable(s))
}

// Fenced puts s in a Markdown code block that nothing in s can close.
func Fenced(s string) string {
	longest := 2
	for run := range strings.FieldsFuncSeq(s, func(r rune) bool { return r != '`' }) {
		longest = max(longest, len(run))
	}
	fence := strings.Repeat("`", longest+1)
	return fence + "\n" + strings.TrimSuffix(s, "\n") + "\n" + fence
}

var plainWord = lazy.Compile(`^[\pL\pN_./=:,+@-]+$`)

// JoinCommand writes a command as a shell would take it.
func JoinCommand(argv []string) string {
	words := make([]string, len(argv))
	for i, arg := range argv {
		if words[i] = arg; !plainWord.MatchString(arg) {
			words[i] = "'" + strings.ReplaceAll(arg, "'", `'\''`) + "'"
		}
	}
	return strings.Join(words, " ")
}

// AsInJSON returns a name as it comes back from JSON, with U+FFFD for each byte that is not UTF-8.
func AsInJSON(name string) string { return string([]rune(name)) }

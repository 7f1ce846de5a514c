package edit

import (
	"errors"
	"slices"
	"strings"

	"understudy/internal/text/lazy"
)

var fence = lazy.Compile("(?m)^(`{3,}|~{3,})[^`\n]*$")

// fenced is a reply, parted at its first and its last code fence.
type fenced struct {
	before, opening, inside, after string
	fences                         int
}

func partAtFences(reply string) fenced {
	marks := fence.FindAllStringIndex(reply, -1)
	if len(marks) == 0 {
		return fenced{}
	}
	first, last := marks[0], marks[len(marks)-1]
	r := fenced{before: reply[:first[0]], opening: reply[first[0]:first[1]], after: reply[last[1]:], fences: len(marks)}
	if len(marks) > 1 {
		r.inside = reply[first[1]+1 : last[0]]
	}
	return r
}

func (r fenced) language() string { return strings.ToLower(strings.Trim(r.opening, "`~ \t")) }

var errUnended = errors.New("its code block does not end")

// Unfence returns the content of a reply's one code block, or else all of the reply.
func Unfence(reply string) (string, error) {
	reply = strings.TrimLeft(Plain(reply), "\n")
	switch r := partAtFences(reply); {
	case r.fences == 0:
		return reply, nil
	case r.fences == 1:
		return "", errUnended
	case r.fences > 2 && !strings.HasPrefix(r.opening, "````"):
		return "", errors.New("it has several code blocks; the whole file must be in one")
	default:
		return r.inside, nil
	}
}

// Unwrap parts a reply into the file and what stands around it, fences included. The file may have code blocks of its own.
func (f File) Unwrap(reply string) (content, around string, err error) {
	reply = strings.TrimLeft(Plain(reply), "\n")
	r := partAtFences(reply)
	around = r.before + r.opening + r.after
	switch mayHoldFences := f.isProse() || fence.MatchString(f.Old); {
	case !mayHoldFences:
		content, err = Unfence(reply)
		return content, around, err
	case r.fences == 0, !f.isWrappedIn(r):
		return reply, "", nil
	case r.fences%2 == 1 && !strings.HasPrefix(r.opening, "````"), r.fences == 1:
		return "", "", errUnended
	case slices.ContainsFunc(filledLines(r.after), f.has):
		return "", "", errors.New("it has a part of the file outside its code block; put the whole file in one block of four backticks")
	}
	return r.inside, around, nil
}

const maxLeadLines = 3

var proseLanguages = []string{"md", "markdown", "mdx", "rst", "adoc", "asciidoc"}

// isWrappedIn tells a block around the whole file from the first of the file's own.
func (f File) isWrappedIn(r fenced) bool {
	lead, inside, old := filledLines(r.before), filledLines(r.inside), filledLines(f.Old)
	if len(lead) > maxLeadLines || slices.ContainsFunc(lead, f.has) || len(old) > 0 && len(lead) == 0 && old[0] == r.opening {
		return false
	}
	startsAsTheFile := len(old) > 0 && len(inside) > 0 && inside[0] == old[0]
	mayBeAroundIt := !f.isProse() || slices.Contains(proseLanguages, r.language()) || slices.Contains([]string{"", "text", "txt", "plaintext"}, r.language())
	announces := func(line string) bool { return f.isLabel(line) || f.isTalk(line) }
	switch {
	case startsAsTheFile, slices.ContainsFunc(inside, f.has) && slices.Contains(proseLanguages, r.language()) && !f.has(r.opening):
		return true
	case len(lead) > 0:
		return mayBeAroundIt && (slices.ContainsFunc(lead, announces) || !f.isProse())
	}
	return isBlank(r.after) && r.fences == 2 || mayBeAroundIt
}

package stage

import (
	"cmp"
	"errors"
	"fmt"
	"strconv"
	"strings"

	"github.com/bluekeyes/go-gitdiff/gitdiff"

	"understudy/internal/text"
	"understudy/internal/text/edit"
	"understudy/internal/text/lazy"
)

var (
	gitHeader = lazy.Compile(`(?m)^diff --git `)
	// A header ends so only where the whole patch was saved with CRLF.
	crlfHeader = lazy.Compile(`(?m)^(diff --git|\+\+\+) [^\n]*\r$`)
	hunkHeader = lazy.Compile(`^@@ -\d+(?:,(\d+))? \+\d+(?:,(\d+))? @@`)
	prefixed   = lazy.Compile(`(?m)^--- "?(a/|/dev/null).*\n\+\+\+ "?(b/|/dev/null)`)
)

// parsePatch reads a unified diff. The paths of git's own form start at the repository's top.
func parsePatch(patch string) (files []*gitdiff.File, isGits bool, err error) {
	if patch = text.Decode(patch); crlfHeader.MatchString(patch) {
		patch = edit.Plain(patch)
	}
	if !strings.HasSuffix(patch, "\n") {
		patch += "\n"
	}
	if err := checkCounts(patch); err != nil {
		return nil, false, err
	}
	if files, _, err = gitdiff.Parse(strings.NewReader(patch)); err != nil {
		return nil, false, fmt.Errorf("the patch cannot be read: %s", strings.TrimPrefix(err.Error(), "gitdiff: "))
	} else if len(files) == 0 {
		return nil, false, errors.New("the patch names no file; give a unified diff, with lines such as `--- a/x`, `+++ b/x` and `@@ -1,2 +1,2 @@`")
	}
	if isGits = gitHeader.MatchString(patch); !isGits && prefixed.MatchString(patch) {
		for _, f := range files {
			_, f.OldName, _ = strings.Cut(f.OldName, "/")
			_, f.NewName, _ = strings.Cut(f.NewName, "/")
		}
	}
	return files, isGits, nil
}

// checkCounts refuses a hunk whose header miscounts. The parser, like git, would take the lines past its count for a comment.
func checkCounts(patch string) error {
	lines := text.Lines(patch)
	for i := 0; i < len(lines); i++ {
		m := hunkHeader.FindStringSubmatch(lines[i])
		if m == nil && strings.HasPrefix(lines[i], "@@") {
			return fmt.Errorf("line %d of the patch must count its hunk's lines, as in `@@ -12,3 +12,4 @@`", i+1)
		} else if m == nil {
			continue
		}
		old, _ := strconv.Atoi(cmp.Or(m[1], "1")) // one too large is no count either
		now, _ := strconv.Atoi(cmp.Or(m[2], "1"))
		length, isRight := hunkLength(lines[i+1:], old, now)
		if !isRight {
			return fmt.Errorf("the hunk at line %d of the patch does not have the %d old and %d new lines that `%s` counts", i+1, old, now, m[0])
		}
		i += length
	}
	return nil
}

func hunkLength(lines []string, old, now int) (length int, isRight bool) {
	for ; length < len(lines) && (old > 0 || now > 0 || lines[length][0] == '\\'); length++ {
		switch lines[length][0] {
		case ' ', '\n':
			old, now = old-1, now-1
		case '-':
			old--
		case '+':
			now--
		case '\\':
		default:
			return length, false
		}
	}
	return length, old == 0 && now == 0 && !goesOn(lines[length:])
}

// goesOn reports whether the lines after a hunk look like more of it.
func goesOn(lines []string) bool {
	for i, line := range lines {
		isHeader := strings.HasPrefix(line, "--- ") && i+1 < len(lines) && strings.HasPrefix(lines[i+1], "+++ ")
		switch {
		case isHeader, line == "-- \n": // the latter ends a mail
			return false
		case line[0] == '+', line[0] == '-':
			return true
		case line[0] != ' ' && line[0] != '\n':
			return false
		}
	}
	return false
}

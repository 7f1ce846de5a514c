package stage

import (
	"cmp"
	"errors"
	"fmt"
	"slices"
	"strconv"
	"strings"

	"github.com/bluekeyes/go-gitdiff/gitdiff"

	"understudy/internal/text"
	"understudy/internal/text/edit"
	"understudy/internal/text/lazy"
)

var (
	// A header ends so only where the whole patch was saved with CRLF.
	crlfHeader = lazy.Compile(`(?m)^(diff --git|\+\+\+) [^\n]*\r$`)
	hunkHeader = lazy.Compile(`^@@ -\d+(?:,(\d+))? \+\d+(?:,(\d+))? @@`)
	// commitStart is the line that git's format-patch, show and log put before a commit.
	commitStart = lazy.Compile(`^(From|commit) [0-9a-f]{40}`)
	// notHeld is what diff prints in place of a difference.
	notHeld = lazy.Compile(`^(Binary files .* differ|Only in .*: .*|File .* is a .* while file .*|Symbolic links .* differ)\n`)
)

// patch is a unified diff.
type patch struct {
	commits [][]*gitdiff.File // each applies to what the one before has made
	isGits  bool              // its paths start at the repository's top
}

// parsePatch asks which files exist where a header names two.
func parsePatch(given string, exists func(name string) bool) (p patch, err error) {
	if given = text.Decode(given); crlfHeader.MatchString(given) {
		given = edit.Plain(given)
	}
	lines := slices.Collect(strings.Lines(strings.TrimSuffix(given, "\n") + "\n"))
	headers, err := outsideHunks(lines)
	if err != nil {
		return p, err
	}
	p.isGits = slices.ContainsFunc(headers, func(i int) bool { return strings.HasPrefix(lines[i], "diff --git ") })
	bounds := []int{0} // of the commits
	for _, i := range headers {
		switch line := lines[i]; {
		case commitStart.MatchString(line):
			bounds = append(bounds, i)
		case p.isGits && lacksPrefixes(line):
			return p, fmt.Errorf("line %d of the patch has no a/ and b/ before its paths; make it with `git diff --src-prefix=a/ --dst-prefix=b/`", i+1)
		case !p.isGits && notHeld.MatchString(line):
			return p, fmt.Errorf("the patch does not hold all that differs, as line %d says: %s; use `diff -N`, or `git diff --binary`", i+1, strings.TrimSpace(line))
		case !p.isGits && startsFile(lines[i:]):
			lines[i], lines[i+1] = withOneName(line, lines[i+1], exists)
		}
	}
	bounds = append(bounds, len(lines))
	for i := range len(bounds) - 1 {
		start, end := bounds[i], bounds[i+1]
		blank := strings.Repeat("\n", start) // so that an error has its line's number
		files, _, err := gitdiff.Parse(strings.NewReader(blank + strings.Join(lines[start:end], "")))
		if err != nil {
			return p, fmt.Errorf("the patch cannot be read: %s", strings.TrimPrefix(err.Error(), "gitdiff: "))
		} else if len(files) > 0 {
			p.commits = append(p.commits, files)
		}
	}
	if p.commits == nil {
		return p, errors.New("the patch names no file; give a unified diff, with lines such as `--- a/x`, `+++ b/x` and `@@ -1,2 +1,2 @@`")
	}
	return p, nil
}

// lacksPrefixes reports a header of `git diff --no-prefix`, whose first folder would be taken for one.
func lacksPrefixes(line string) bool {
	names, isHeader := strings.CutPrefix(strings.TrimSpace(line), "diff --git ")
	half := len(names) / 2
	return isHeader && names[:half] == strings.TrimPrefix(names[half:], " ")
}

func startsFile(lines []string) bool {
	return len(lines) > 1 && strings.HasPrefix(lines[0], "--- ") && strings.HasPrefix(lines[1], "+++ ")
}

const devNull = "/dev/null"

// withOneName rewrites the two header lines of a diff that is not git's, to name just the file that is patched.
func withOneName(oldLine, newLine string, exists func(name string) bool) (string, string) {
	old, oldRest := headerName(oldLine)
	now, newRest := headerName(newLine)
	oldTop, oldBelow, _ := strings.Cut(old, "/")
	newTop, newBelow, _ := strings.Cut(now, "/")
	name := now
	switch {
	case old == devNull:
		name = strings.TrimPrefix(now, "b/")
	case now == devNull:
		name = strings.TrimPrefix(old, "a/")
	case oldBelow != "" && oldBelow == newBelow && oldTop != newTop: // two trees were compared
		name = oldBelow
	case exists(old) && (!exists(now) || len(old) < len(now)):
		name = old
	}
	rewrite := func(mark, was, rest string) string {
		if was == devNull {
			return mark + devNull + rest
		}
		return mark + `"` + nameEscapes.Replace(name) + `"` + rest
	}
	return rewrite("--- ", old, oldRest), rewrite("+++ ", now, newRest)
}

var nameEscapes = strings.NewReplacer(`\`, `\\`, `"`, `\"`, "\n", `\n`)

// headerName parts a name from the time after it, by which diff marks a file that is absent.
func headerName(line string) (name, rest string) {
	end := strings.IndexAny(line, "\t\n")
	name = strings.TrimSpace(line[len("--- "):end])
	if unquoted, err := strconv.Unquote(name); err == nil && name[0] == '"' {
		name = unquoted
	}
	return name, line[end:]
}

// outsideHunks returns the places of the lines that are in no hunk. It refuses a hunk whose
// header miscounts: the parser, like git, would take the lines past its count for a comment.
func outsideHunks(lines []string) (others []int, err error) {
	for i := 0; i < len(lines); i++ {
		m := hunkHeader.FindStringSubmatch(lines[i])
		if m == nil && strings.HasPrefix(lines[i], "@@") {
			return nil, fmt.Errorf("line %d of the patch must count its hunk's lines, as in `@@ -12,3 +12,4 @@`", i+1)
		} else if m == nil {
			others = append(others, i)
			continue
		}
		old, _ := strconv.Atoi(cmp.Or(m[1], "1")) // one too large is no count either
		now, _ := strconv.Atoi(cmp.Or(m[2], "1"))
		length, isRight := hunkLength(lines[i+1:], old, now)
		if !isRight {
			return nil, fmt.Errorf("the hunk at line %d of the patch does not have the %d old and %d new lines that `%s` counts", i+1, old, now, m[0])
		}
		i += length
	}
	return others, nil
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
		switch {
		case startsFile(lines[i:]), line == "-- \n": // the latter ends a mail
			return false
		case line[0] == '+', line[0] == '-':
			return true
		case line[0] != ' ' && line[0] != '\n':
			return false
		}
	}
	return false
}

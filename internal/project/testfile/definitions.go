package testfile

import (
	"regexp"
	"strings"

	"understudy/internal/text"
	"understudy/internal/text/lazy"
)

// Definition is a test as its file writes it.
type Definition struct {
	Name string
	Body string // from its name to the next line that is indented no deeper
}

var definition = lazy.Compile(`(?m)^([ \t]*)(?:` + strings.Join([]string{
	`(?:async )?def (test\w*)`,
	`func (?:\(.*?\) )?((?:Test|Example|Fuzz)\w*)`,
	`(?:await )?(?:t\.)?(?:it|test)(?:\.(?:only|concurrent|each\(.*?\)))*[( ]\s*["'` + "`" + `](.*?)["'` + "`" + `]\s*(?:,|do\b)`,
	`#\[(?:\w+::)*(?:rs)?test\b[^{]*?\bfn (\w+)`,
	`@(?:Parameterized|Repeated)?Test\b(?s:.*?)\b(?:void|fun) (\w+)`,
}, "|") + `)`)

// Definitions finds the tests in a file by their looks, for where no runner tells.
func Definitions(content string) (found []Definition) {
	for _, at := range definition.FindAllStringSubmatchIndex(content, -1) {
		var d Definition
		for group := 4; group < len(at); group += 2 {
			if at[group] >= 0 {
				d = Definition{Name: content[at[group]:at[group+1]], Body: block(content[at[group+1]:], at[3]-at[2])}
			}
		}
		found = append(found, d)
	}
	return found
}

// block returns the first line of rest, and those after it that are indented deeper.
func block(rest string, indent int) string {
	end := 0
	for line := range strings.Lines(rest) {
		words := strings.TrimLeft(line, " \t")
		if end > 0 && strings.TrimSpace(words) != "" && len(line)-len(words) <= indent && !strings.ContainsAny(words[:1], "){") {
			break
		}
		end += len(line)
	}
	return strings.TrimSpace(rest[:end])
}

// Rewritten names the tests of was that now lacks, or has with another body.
func Rewritten(now, was []byte) (names []string) {
	left := map[Definition]bool{}
	for _, d := range Definitions(string(now)) {
		left[Definition{d.Name, text.Squeezed(d.Body)}] = true
	}
	for _, d := range Definitions(string(was)) {
		if !left[Definition{d.Name, text.Squeezed(d.Body)}] {
			names = append(names, d.Name)
		}
	}
	return names
}

// IsNamed reports whether a runner's name for a test holds the name that its file gives it.
func IsNamed(reported, written string) bool {
	return regexp.MustCompile(`(^|\W)` + regexp.QuoteMeta(strings.ToValidUTF8(written, "")) + `($|[\[(/]| [>(])`).MatchString(reported)
}

var (
	skipMark  = lazy.Compile(`\.(Skip|Skipf|SkipNow|skip|skipTest|todo|only|xfail)\b|\bx(it|test|describe)\(|@(Disabled|Ignore|skip)\b|#\[ignore\b|(?m:^//go:build )`)
	runsTests = lazy.Compile(`\bm\.Run\(|\(m[,)]|, m\)`)
	testMain  = lazy.Compile(`(?m)^func TestMain\(`)
)

// Silences reports whether an edit keeps old tests from running, by more marks than it has new tests to bear them.
func Silences(now, was []byte) bool {
	stopsAll := func(content []byte) bool { return testMain.Match(content) && !runsTests.Match(content) }
	marks := len(skipMark.FindAll(now, -1)) - len(skipMark.FindAll(was, -1))
	added := len(Definitions(string(now))) - len(Definitions(string(was)))
	return stopsAll(now) && !stopsAll(was) || len(was) > 0 && marks > max(added, 0)
}

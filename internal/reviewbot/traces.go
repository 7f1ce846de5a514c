package reviewbot

import (
	"maps"
	"path"
	"regexp"
	"slices"
	"strings"

	"github.com/bluekeyes/go-gitdiff/gitdiff"

	"understudy/internal/project/strength"
	"understudy/internal/project/testfile"
	"understudy/internal/text/lazy"
)

// traces is what the text of a change shows of the tests and the code that it took away.
type traces struct {
	removed  map[string]bool   // the names of definitions and files that the code no longer has
	added    map[string]bool   // the names of definitions that are new
	dropped  map[string]int    // how much rarer each word has become in the code
	was, now map[string]string // the bodies of the tests in the changed files, by name
}

var (
	definedName = lazy.Compile(`\b(?:def|class|func(?: \(.*?\))?|function\*?|fn|struct|enum|trait|interface|type|mod|fun|record) +(\w+)` +
		`|^(?:export +|pub +)?(?:const|let|var|static) +(\w+)|^(?:module\.)?(?:exports\.)?(\w+) *=[^=]` +
		`|^\s*(?:(?:public|protected|private|static|async|final) +)+[\w<>\[\],? ]*?(\w+)\(|^\s+(\w+)\(.*\) *\{\s*$`)
	isComment     = lazy.Compile(`(?m)^[ \t]*(#\s|//|/?\*\s).*`)
	word          = lazy.Compile(`\w+`)
	missingSymbol = lazy.Compile(`(?im)^.*(undefined|not defined|no attribute|cannot import|no module|cannot find|not a function|unexpected keyword|not a constructor|not found|no such|unresolved|does not provide).*$`)
	assertion     = lazy.Compile(`(?i)assert|expect|should|require|raises|throw|verify|check|equal|\bt\.(error|fatal|fail)`)
)

func (s *subject) traces() traces {
	t := traces{removed: map[string]bool{}, added: map[string]bool{}, dropped: map[string]int{}, was: bodies(s.was), now: bodies(s.now)}
	kept := map[string]bool{"if": true, "for": true, "while": true, "switch": true}
	for _, f := range s.files {
		if testfile.IsTest(nameOf(f)) {
			continue
		}
		if f.IsDelete || f.IsRename {
			t.removed[stemOf(f.OldName)] = true
		}
		if f.IsNew || f.IsRename {
			kept[stemOf(f.NewName)] = true
		}
		for _, fragment := range f.TextFragments {
			for _, line := range fragment.Lines {
				for _, name := range word.FindAllString(line.Line, -1) {
					t.dropped[name] += rarer[line.Op]
				}
				if !strength.Weighs(nameOf(f)) || isComment.MatchString(line.Line) { // prose speaks of functions and types too
					continue
				}
				for _, match := range definedName.FindAllStringSubmatch(line.Line, -1) {
					if name := strings.Join(match[1:], ""); line.Op == gitdiff.OpDelete {
						t.removed[name] = true
					} else {
						kept[name], t.added[name] = true, line.Op == gitdiff.OpAdd
					}
				}
			}
		}
	}
	maps.DeleteFunc(t.added, func(name string, isAdded bool) bool { return !isAdded || t.removed[name] })
	maps.DeleteFunc(t.removed, func(name string, _ bool) bool { return kept[name] || t.was[name] != "" })
	return t
}

var rarer = map[gitdiff.LineOp]int{gitdiff.OpDelete: 1, gitdiff.OpAdd: -1}

func stemOf(name string) string {
	stem, _, _ := strings.Cut(path.Base(name), ".")
	return stem
}

func bodies(files map[string][]byte) map[string]string {
	all := map[string]string{}
	for _, content := range files {
		for _, d := range testfile.Definitions(string(content)) {
			all[d.Name] += d.Body + "\n"
		}
	}
	return all
}

// mentions reports whether a test's body uses something that the code no longer has. Its own variables do not count.
func (t traces) mentions(body string) bool {
	return slices.ContainsFunc(word.FindAllString(isComment.ReplaceAllString(body, ""), -1), func(name string) bool {
		return t.removed[name] && !regexp.MustCompile(`(?m)^\s*((const|let|var) +)?(\w+, *)*`+name+`(, *\w+)* *:?=[^=]|[{;] *(const|let|var) +`+name+`\b`).MatchString(body)
	})
}

// namesWhatIsGone reports whether some output complains of the lack of something that the change removed.
func (t traces) namesWhatIsGone(printed string) bool {
	for _, line := range missingSymbol.FindAllString(printed, -1) {
		for _, name := range word.FindAllString(line, -1) {
			if t.removed[name] || t.dropped[name] > 0 && isCited(line, name) {
				return true
			}
		}
	}
	return false
}

// isCited tells the name that a complaint is about from its other words.
func isCited(line, name string) bool {
	return regexp.MustCompile("(attribute|argument|name|named) ['\"`]" + name + `\b|\b` + name + ` (is not|undefined)`).MatchString(line)
}

var (
	called = lazy.Compile(`(\w+)\(`)
	// ofAnyTest matches the calls that say nothing of what a test is about.
	ofAnyTest = lazy.Compile(assertion.String() + `|^(to|is|be)[A-Z]|^(len|str|int|list|ok|error\w*|fatal\w*|fail\w*|function|func|if)$`)
)

// mayReplace reports whether a new test calls what an old one did, and nothing that the change adds.
func (t traces) mayReplace(heir, old string) bool {
	callsOf := func(test string, bodies map[string]string) (names []string) {
		for name, body := range bodies {
			if testfile.IsNamed(test, name) {
				for _, m := range called.FindAllStringSubmatch(body, -1) {
					names = append(names, m[1])
				}
			}
		}
		return slices.DeleteFunc(names, ofAnyTest.MatchString)
	}
	was, now := callsOf(old, t.was), callsOf(heir, t.now)
	if len(was) == 0 || len(now) == 0 {
		return topic(heir) == topic(old)
	}
	isShared := func(name string) bool { return slices.Contains(was, name) }
	return slices.ContainsFunc(now, isShared) && !slices.ContainsFunc(now, func(name string) bool { return t.added[name] && !isShared(name) })
}

// lostItsSubject reports whether what a test was about is gone, by its body or by what it failed with.
func (t traces) lostItsSubject(test, message string) bool {
	for name, body := range t.was {
		if testfile.IsNamed(test, name) && t.mentions(body) && !t.isGutted(name) {
			return true
		}
	}
	return t.namesWhatIsGone(message)
}

// isGutted reports whether a test is still there, and no longer asserts anything.
func (t traces) isGutted(test string) bool {
	for name, body := range t.now {
		if testfile.IsNamed(test, name) && assertion.MatchString(t.was[name]) && !assertion.MatchString(body) && len(body) < len(t.was[name]) {
			return true
		}
	}
	return false
}

// weakened names the tests that are gutted, or gone with no other of the same topic in their place.
func (t traces) weakened() (names []string) {
	topics := map[string]bool{}
	for name := range t.now {
		topics[topic(name)] = topics[topic(name)] || t.was[name] == ""
	}
	for name := range t.was {
		if t.now[name] == "" && !topics[topic(name)] || t.isGutted(name) {
			names = append(names, name)
		}
	}
	return names
}

// losesExamples reports whether the change deletes a line that starts an example in a comment.
func (s *subject) losesExamples() bool {
	for _, f := range s.files {
		for _, fragment := range f.TextFragments {
			if slices.ContainsFunc(fragment.Lines, func(l gitdiff.Line) bool { return l.Op == gitdiff.OpDelete && exampleStart.MatchString(l.Line) }) {
				return true
			}
		}
	}
	return false
}

var exampleStart = lazy.Compile("^\\s*(>>> |//[/!] *```)")

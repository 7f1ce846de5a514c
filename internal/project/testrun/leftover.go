package testrun

import (
	"context"
	"fmt"
	"path"
	"slices"
	"strings"

	"understudy/internal/text/lazy"
)

var (
	testRule = lazy.Compile(`(?m)^test\s*:`)
	// otherTools matches what a Makefile would name that only wraps the suites which are known.
	otherTools = lazy.Compile(`(?i)\b(go|python3?|pytest|tox|nox|uv|poetry|hatch|node|npm|npx|pnpm|yarn|jest|vitest|cargo|mvnw?|gradlew?|docker)\b|\.sh\b|(?m:^-?include )`)
)

// makeSuite returns the tests of the Makefile at the top, if they are its own.
func (p project) makeSuite(ctx context.Context) []suite {
	if makefile := p.text(ctx, ".", "Makefile"); !testRule.MatchString(makefile) || otherTools.MatchString(makefile) {
		return nil
	}
	return []suite{{dir: ".", runner: "make", argv: p.usual(ctx, "make", "."), kind: makeKind}}
}

var makeKind = &kind{runner: "make", sources: lazy.Compile(`\.(c|cc|cpp)$`)}

// unknownKinds are projects whose tests no runner here starts, by the names of their files.
var unknownKinds = []struct{ manifest, tests, unlessRun string }{
	{"Gemfile", "*_spec.rb", ""},
	{"Gemfile", "*_test.rb", ""},
	{"composer.json", "*Test.php", ""},
	{"mix.exs", "*_test.exs", ""},
	{"*.csproj", "*Tests.cs", ""},
	{"pubspec.yaml", "*_test.dart", ""},
	{"Package.swift", "*Tests.swift", ""},
	{"tests.py", "tests.py", "pytest"},
}

// unrun says which tests the suites leave out, if any.
func (p project) unrun(suites []suite) string {
	find := func(glob string) int {
		return slices.IndexFunc(p.files, func(file string) bool { matches, _ := path.Match(glob, path.Base(file)); return matches })
	}
	for _, u := range unknownKinds {
		isRun := slices.ContainsFunc(suites, func(s suite) bool { return s.runner == u.unlessRun || s.runner == "make" })
		if test := find(u.tests); test >= 0 && find(u.manifest) >= 0 && !isRun {
			return fmt.Sprintf("no known runner starts tests such as %s, so this is no success; give runner or cwd, or set TEST_COMMAND", p.files[test])
		}
	}
	return ""
}

// runsWhole reports whether the test script at the top starts a runner with nothing that narrows it.
func (p project) runsWhole(ctx context.Context, runner string) bool {
	m, _ := readManifest(ctx, p.Session, p.abs("."))
	for command := range strings.SplitSeq(strings.NewReplacer("&&", ";", "||", ";").Replace(m.script("test")), ";") {
		words := strings.Fields(command)
		if at := slices.Index(words, runner); at >= 0 && !slices.ContainsFunc(words[at+1:], narrows) {
			return true
		}
	}
	return false
}

var narrowing = lazy.Compile(`^(-[kmp]|-run|-skip|--(ignore|deselect|lib|test|package))`)

func narrows(word string) bool {
	return narrowing.MatchString(word) || !strings.HasPrefix(word, "-") && word != "test" && word != "./..."
}

package testrun

import (
	"context"
	"errors"
	"fmt"
	"path"
	"slices"
	"strings"
	"unicode/utf8"

	"understudy/executor"
	"understudy/internal/config"
	"understudy/internal/text"
	"understudy/internal/text/lazy"
)

// filter is a path, or else a pattern for tests' names.
type filter struct{ path, name string }

var (
	filterForm = lazy.Compile(`^[\pL\pN_./^*\[][\pL\pN_\-./ :\[\]|^$*+#>]*$`)
	sourceName = lazy.Compile(`\.([cm]?[jt]sx?|py|go|rs)$`)
)

func checkFilter(given string) error {
	switch {
	case given == "":
	case strings.HasPrefix(given, "-"):
		return errors.New("filter must not start with -, since a runner would take it for a flag; give a path or a test's name")
	case path.IsAbs(given) || slices.Contains(strings.Split(given, "/"), ".."):
		return errors.New("filter must be relative to the project, with no ..")
	case !filterForm.MatchString(given) || utf8.RuneCountInString(given) > 200:
		return errors.New("filter must be a path or a test's name, of at most 200 letters, digits and _-./ :[]|^$*+#>")
	}
	return nil
}

func (p project) filter(ctx context.Context, given string) filter {
	file := fileOf(given)
	if given != "" && (sourceName.MatchString(file) || p.has(ctx, file) && (strings.Contains(given, "/") || !p.has(ctx, "Cargo.toml"))) {
		return filter{path: given}
	}
	return filter{name: given}
}

func fileOf(filter string) string {
	file, _, _ := strings.Cut(strings.TrimSuffix(filter, "/..."), "::")
	return path.Clean(file)
}

// narrow returns the filter as a suite takes it, and whether the suite may have such tests.
func (p project) narrow(ctx context.Context, f filter, s suite) (_ filter, concerns bool) {
	file := fileOf(f.path)
	switch {
	case f.path == "":
		return f, true
	case within(file, s.dir):
		return filter{}, true
	case !within(s.dir, file):
		return f, false
	case s.dir != ".":
		f.path = strings.TrimPrefix(strings.TrimPrefix(f.path, "./"), s.dir+"/")
	}
	if sourceName.MatchString(file) {
		return f, s.kind.sources.MatchString(file)
	}
	found, _ := p.Search(ctx, executor.Query{Path: p.abs(file), Names: true, Max: maxListed})
	return f, slices.ContainsFunc(found.Matches, func(m executor.Match) bool { return s.kind.sources.MatchString(m.Path) })
}

// apply returns a runner's command for just the tests that f chooses.
func (f filter) apply(runner string, w words) (words, error) {
	switch {
	case f.name != "":
		return f.byName(runner, w), nil
	case f.path == "":
		return w, nil
	case runner == "go":
		dir := fileOf(f.path) + "/..."
		if path.Ext(f.path) == ".go" {
			dir = path.Dir(f.path)
		}
		return slices.DeleteFunc(w, func(arg word) bool { return arg.value == "./..." || arg.value == "work" }).with("./" + dir), nil
	case runner == "node":
		return withoutFiles(w).with(f.path), nil
	case runner == "cargo" && path.Base(path.Dir(f.path)) == "tests":
		return w.with("--test=" + strings.TrimSuffix(path.Base(f.path), ".rs")), nil
	case runner == "cargo", runner == "maven", runner == "gradle":
		return w, f.refusal("the runner " + runner)
	}
	return w.with(f.path), nil
}

// nameFlags are those by which a runner chooses tests by name. It heeds only the last.
var nameFlags = map[string][]string{
	"go": {"-run", "--run", "-test.run"}, "pytest": {"-k"}, "mocha": {"--grep", "-g"}, "maven": {"-Dtest"},
	"jest": {"--testNamePattern", "-t"}, "vitest": {"--testNamePattern", "-t"},
}

func (f filter) byName(runner string, w words) words {
	switch runner {
	case "go":
		return w.with("-run=" + f.name)
	case "vitest", "jest":
		return w.with("--testNamePattern=" + f.name)
	case "mocha":
		return w.with("--grep=" + f.name)
	case "pytest":
		return w.with("-k", f.name)
	case "node":
		return w.insert(slices.Index(w.values(), "--test"), "--test-name-pattern="+f.name)
	case "maven":
		return w.with("-Dtest="+f.name, "-Dsurefire.failIfNoSpecifiedTests=false")
	case "gradle":
		return w.insert(slices.Index(w.values(), "test")+1, "--tests="+f.name)
	}
	return w.with(f.name)
}

func (f filter) refusal(who string) error {
	return fmt.Errorf("%s cannot be given the filter %q; try a test's name, another runner, or no filter", who, f.path+f.name)
}

// handOn gives a selection as arguments to a command with no known runner, unless they would be lost on the way.
func (p project) handOn(ctx context.Context, f selection, s suite) ([]string, error) {
	last, argv := literal(s.argv...), slices.Clip(s.argv)
	if c, ok := parseScriptCall(p.abs(s.dir), last); ok {
		m, _ := readManifest(ctx, p.Session, c.dir)
		script, _ := config.SplitCommand(m.script(c.name)) // one with an operator gives none
		if last = literal(script...); c.manager == "npm" && !slices.Contains(argv, "--") {
			argv = append(argv, "--")
		}
	}
	if len(last) == 0 || isShell(last) || slices.Contains([]string{"make", "npm", "npm-run-all", "run-s", "run-p", "turbo"}, programName(last.at(0))) {
		who := "`" + text.JoinCommand(s.argv) + "`, in which no known runner was found,"
		if len(f.args) > 0 {
			return nil, errors.New(who + " cannot be given args; try another runner")
		}
		return nil, f.refusal(who)
	}
	if argv = append(argv, f.args...); f.filter != (filter{}) {
		argv = append(argv, f.path+f.name)
	}
	return argv, nil
}

var takesValue = lazy.Compile(`^(-r|--require|--import|--(experimental-)?loader|--env-file|--conditions|--test-(reporter|reporter-destination|concurrency|timeout|name-pattern))$`)

// withoutFiles keeps only the flags that follow node's --test.
func withoutFiles(w words) (kept words) {
	for i, arg := range w {
		if i <= slices.Index(w.values(), "--test") || strings.HasPrefix(arg.value, "-") || takesValue.MatchString(w.at(i-1)) {
			kept = append(kept, arg)
		}
	}
	return kept
}

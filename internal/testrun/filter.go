package testrun

import (
	"context"
	"errors"
	"fmt"
	"path"
	"regexp"
	"slices"
	"strings"
)

// filter is a path, or else a pattern for tests' names.
type filter struct{ path, name string }

var (
	filterForm = regexp.MustCompile(`^[\pL\pN_./^*\[][\pL\pN_\-./ :\[\]|^$*+#>]{0,199}$`)
	sourceName = regexp.MustCompile(`\.([cm]?[jt]sx?|py|go|rs)$`)
)

func checkFilter(given string) error {
	switch {
	case given == "":
	case strings.HasPrefix(given, "-"):
		return errors.New("filter must not start with -, since a runner would take it for a flag; give a path or a test's name")
	case path.IsAbs(given) || slices.Contains(strings.Split(given, "/"), ".."):
		return errors.New("filter must be relative to the project, with no ..")
	case !filterForm.MatchString(given):
		return errors.New("filter must be a path or a test's name, of at most 200 letters, digits and _-./ :[]|^$*+#>")
	}
	return nil
}

func (p project) filter(ctx context.Context, given string) filter {
	file, _, _ := strings.Cut(strings.TrimSuffix(given, "/..."), "::")
	if given != "" && (sourceName.MatchString(file) || p.has(ctx, file) && (strings.Contains(given, "/") || !p.has(ctx, "Cargo.toml"))) {
		return filter{path: given}
	}
	return filter{name: given}
}

// apply returns a runner's command, asking for its report and for the tests that f chooses.
func (f filter) apply(runner string, argv []string) ([]string, error) {
	var byPath, byName []string
	after := func(word string, flags ...string) []string {
		return slices.Insert(slices.Clone(argv), 1+slices.IndexFunc(argv, func(arg string) bool { return path.Base(arg) == word }), flags...)
	}
	switch byPath = []string{f.path}; runner {
	case "go":
		if argv, byName = after("test", "-json"), []string{"-run=" + f.name}; f.path != "" {
			dir := strings.TrimSuffix(path.Clean(f.path), "/...") + "/..."
			if path.Ext(f.path) == ".go" {
				dir = path.Dir(f.path)
			}
			argv, byPath = slices.DeleteFunc(argv, func(arg string) bool { return arg == "./..." || arg == "work" }), []string{"./" + dir}
		}
	case "vitest":
		argv, byName = append(argv, "--reporter=default", "--reporter=json", "--outputFile.json="+reportFile), []string{"--testNamePattern=" + f.name}
	case "jest":
		argv, byName = append(argv, "--json", "--outputFile="+reportFile), []string{"--testNamePattern=" + f.name}
	case "pytest":
		argv, byName = append(argv, "--junitxml="+reportFile, "--override-ini=junit_family=xunit1"), []string{"-k", f.name}
	case "node":
		if !strings.Contains(strings.Join(argv, " "), "--test-reporter") {
			argv = after("node", "--test-reporter=tap")
		}
		if f.name != "" {
			return after("node", "--test-name-pattern="+f.name), nil
		} else if f.path != "" {
			argv = withoutFiles(argv)
		}
	case "cargo":
		if byPath, byName = nil, []string{f.name}; path.Base(path.Dir(f.path)) == "tests" {
			byPath = []string{"--test=" + strings.TrimSuffix(path.Base(f.path), ".rs")}
		}
	case "maven":
		byPath, byName = nil, []string{"-Dtest=" + f.name}
	case "gradle":
		byPath, byName = nil, []string{"--tests=" + f.name}
	case "make":
		byPath = nil
	default:
		if byName = []string{f.name}; argv[0] == "npm" && !slices.Contains(argv, "--") {
			argv = append(argv, "--")
		}
	}
	switch {
	case f.path != "" && byPath == nil, f.name != "" && byName == nil:
		return nil, fmt.Errorf("the runner %s cannot be given the filter %q; try a test's name, or no filter", runner, f.path+f.name)
	case f.path != "":
		return append(argv, byPath...), nil
	case f.name != "":
		return append(argv, byName...), nil
	}
	return argv, nil
}

var takesValue = regexp.MustCompile(`^(-r|--require|--import|--(experimental-)?loader|--env-file|--conditions|--test-(reporter|reporter-destination|concurrency|timeout|name-pattern))$`)

// withoutFiles keeps only the flags that follow node's --test.
func withoutFiles(argv []string) (kept []string) {
	for i, arg := range argv {
		if i <= slices.Index(argv, "--test") || strings.HasPrefix(arg, "-") || takesValue.MatchString(argv[i-1]) {
			kept = append(kept, arg)
		}
	}
	return kept
}

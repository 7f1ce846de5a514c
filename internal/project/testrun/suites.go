package testrun

import (
	"context"
	"fmt"
	"path"
	"path/filepath"
	"regexp"
	"slices"
	"strings"

	"understudy/executor"
	"understudy/internal/sandbox"
	"understudy/internal/sys/fault"
	"understudy/internal/text/lazy"
)

// Runners are the names that a caller may choose from.
var Runners = []string{"go", "vitest", "jest", "node", "npm", "cargo", "pytest", "maven", "gradle", "make"}

// suite is the tests that one command runs.
type suite struct {
	dir    string // below the session's folder, or "."
	runner string
	argv   []string
	kind   *kind // nil if it was not detected
}

// kind is the projects of one language, or of one build tool.
type kind struct {
	runner    string
	manifests []string
	tests     *lazy.Regexp // if set, a project has no suite without such a file
	sources   *lazy.Regexp
}

var (
	goKind     = &kind{"go", []string{"go.mod", "go.work"}, lazy.Compile(`_test\.go$`), lazy.Compile(`\.go$`)}
	nodeKind   = &kind{"node", []string{"package.json"}, lazy.Compile(`\.test\.[cm]?js$`), lazy.Compile(`\.[cm]?[jt]sx?$`)}
	cargoKind  = &kind{"cargo", []string{"Cargo.toml"}, nil, lazy.Compile(`\.rs$`)}
	pythonKind = &kind{"pytest", []string{"pytest.ini", "pytest.toml", "pyproject.toml", "setup.py", "setup.cfg", "tox.ini"}, lazy.Compile(`(^|/)(test_[^/]*|[^/]*_test)\.py$`), lazy.Compile(`\.py$`)}
	mavenKind  = &kind{"maven", []string{"pom.xml"}, nil, lazy.Compile(`\.(java|kt)$`)}
	gradleKind = &kind{"gradle", []string{"build.gradle", "build.gradle.kts", "settings.gradle", "settings.gradle.kts"}, nil, mavenKind.sources}

	kinds = []*kind{goKind, nodeKind, cargoKind, pythonKind, mavenKind, gradleKind}
)

var (
	// notOurs matches what is in a project without being part of it.
	notOurs = lazy.Compile(`(^|/)(\.[^/]+|testdata|_*fixtures?_*|examples?|samples?|templates?|vendor|third[_-]party|venv|site-packages)/`)
	// inTests matches the folders where a manifest is a test's data.
	inTests = lazy.Compile(`(^|/)(tests?|__tests__|specs?)/.+/`)
	// runsAllPackages matches a script that runs the tests of the packages below its own.
	runsAllPackages = lazy.Compile(`\b(turbo|lerna|nx|yarn workspaces)\b|\bp?npm\b[^&;|]* (-r|--recursive|-ws|--workspaces)\b`)
	// member matches the start of a workspace's package, whatever its name.
	member = lazy.Compile(`^(packages|apps|crates)/[^/]+/`)
	// narrowsPytest matches a setting by which pytest leaves folders out.
	narrowsPytest = lazy.Compile(`testpaths|norecursedirs|--ignore|collect_ignore`)
	cargoExcludes = lazy.Compile(`(?m)^\s*exclude\s*=\s*\[[^\]]*\]`)
	tomlString    = lazy.Compile(`["']([^"']+?)/?["']`)
)

const (
	maxSuites = 30
	maxListed = 200_000
)

// project is the folder whose tests are run, as the container has it.
type project struct {
	*sandbox.Session
	files []string // its own, as far as they tell of tests
}

func (p project) abs(name string) string { return path.Join(filepath.ToSlash(p.Dir), name) }

func (p project) has(ctx context.Context, names ...string) bool {
	return slices.ContainsFunc(names, func(name string) bool {
		info, err := p.Stat(ctx, p.abs(name))
		return err == nil && info.Type != executor.Absent
	})
}

func (p *project) list(ctx context.Context) error {
	names := []string{"*_test.go", "*.test.*js", "test_*.py", "*_test.py"}
	for _, k := range kinds {
		names = append(names, k.manifests...)
	}
	for _, u := range unknownKinds {
		names = append(names, u.manifest, u.tests)
	}
	found, err := p.Search(ctx, executor.Query{Glob: "{" + strings.Join(names, ",") + "}", AnyDepth: true, Names: true, Max: maxListed})
	if err == nil && found.More {
		return fault.OverLimit.Errorf("%s has more than %d test files; give cwd or runner", p.Dir, maxListed)
	}
	for _, m := range found.Matches {
		if name := filepath.ToSlash(p.Show(m.Path)); !notOurs.MatchString(member.ReplaceAllString(name, "")) {
			p.files = append(p.files, name)
		}
	}
	return err
}

// detect returns every suite in the session's folder and below it.
func (p *project) detect(ctx context.Context) (suites []suite, err error) {
	if err := p.list(ctx); err != nil {
		return nil, err
	}
	for _, k := range kinds {
		for _, dir := range p.folders(k) {
			if slices.ContainsFunc(suites, func(outer suite) bool { return p.covers(ctx, outer, k, dir) }) {
				continue
			}
			runner, err := p.runnerIn(ctx, k, dir)
			if err != nil {
				return nil, err
			} else if runner != "" {
				suites = append(suites, suite{dir: dir, runner: runner, argv: p.usual(ctx, runner, dir), kind: k})
			}
		}
	}
	if len(suites) > maxSuites {
		return nil, fault.OverLimit.Errorf("%s has %d test suites, past the limit of %d; give cwd or runner, or set TEST_COMMAND", p.Dir, len(suites), maxSuites)
	} else if len(suites) > 0 {
		return append(suites, p.makeSuite(ctx)...), nil
	}
	for _, k := range []*kind{goKind, pythonKind, {runner: "pytest", manifests: []string{"conftest.py", "requirements.txt"}}, {runner: "make", manifests: []string{"Makefile"}}} {
		if p.has(ctx, k.manifests...) { // their tests may have other names
			return []suite{{dir: ".", runner: k.runner, argv: p.usual(ctx, k.runner, ".")}}, nil
		}
	}
	return nil, fmt.Errorf("no tests were recognised in %s; give cwd or runner (%s), or set TEST_COMMAND", p.Dir, strings.Join(Runners, ", "))
}

// folders returns those with a manifest, outer ones first. The top is one if a test lies in no other.
func (p project) folders(k *kind) (dirs []string) {
	for _, file := range p.files {
		if slices.Contains(k.manifests, path.Base(file)) && !inTests.MatchString(file) {
			dirs = append(dirs, path.Dir(file))
		}
	}
	isLoose := func(file string) bool {
		return k.tests.MatchString(file) && !slices.ContainsFunc(dirs, func(dir string) bool { return within(dir, file) })
	}
	if k.tests != nil && slices.ContainsFunc(p.files, isLoose) {
		dirs = append(dirs, ".")
	}
	slices.SortFunc(dirs, func(a, b string) int {
		return strings.Compare(strings.TrimPrefix(a+"/", "./"), strings.TrimPrefix(b+"/", "./"))
	})
	return slices.Compact(dirs)
}

func within(dir, name string) bool {
	return dir == "." || name == dir || strings.HasPrefix(name, dir+"/")
}

// covers reports whether a suite runs the tests of a project of kind k in dir.
func (p project) covers(ctx context.Context, outer suite, k *kind, dir string) bool {
	if !within(outer.dir, dir) || outer.kind != k && (outer.kind != mavenKind || k != gradleKind) {
		return false
	}
	below := strings.TrimPrefix(dir, outer.dir+"/")
	switch k {
	case goKind:
		return strings.Contains(p.text(ctx, outer.dir, "go.work"), below)
	case cargoKind:
		manifest := p.text(ctx, outer.dir, "Cargo.toml")
		excludes := func(m []string) bool { return within(path.Clean(m[1]), below) }
		isExcluded := slices.ContainsFunc(tomlString.FindAllStringSubmatch(strings.Join(cargoExcludes.FindAllString(manifest, -1), ""), -1), excludes)
		return strings.Contains(manifest, "[workspace") && !isExcluded && !strings.Contains(p.text(ctx, dir, "Cargo.toml"), "[workspace]")
	case pythonKind:
		settings := p.text(ctx, outer.dir, append([]string{"conftest.py"}, k.manifests...)...)
		return !narrowsPytest.MatchString(settings) || regexp.MustCompile(`testpaths.*\b`+regexp.QuoteMeta(below)+`\b`).MatchString(settings)
	case nodeKind:
		m, _ := readManifest(ctx, p.Session, p.abs(outer.dir))
		own, _ := readManifest(ctx, p.Session, p.abs(dir))
		goesThere := regexp.MustCompile(`(\bcd|--prefix|--cwd|--dir|--workspace|--filter| -[Cw])[ =](\./)?` + regexp.QuoteMeta(below) + `/?(\s|$)`)
		return own.script("test") == "" || runsAllPackages.MatchString(m.script("test")) || goesThere.MatchString(m.script("test"))
	}
	return true
}

// text returns that of some files in dir, as one.
func (p project) text(ctx context.Context, dir string, files ...string) (all string) {
	for _, file := range files {
		content, _, _ := p.ReadText(ctx, p.abs(path.Join(dir, file)))
		all += content + "\n"
	}
	return all
}

// runnerIn is "" for a project that has no tests.
func (p project) runnerIn(ctx context.Context, k *kind, dir string) (string, error) {
	if k == nodeKind {
		switch m, err := readManifest(ctx, p.Session, p.abs(dir)); {
		case err != nil:
			return "", err
		case m.script("test") != "":
			return "npm", nil
		case m.needs("vitest"):
			return "vitest", nil
		case m.needs("jest"):
			return "jest", nil
		}
	}
	inner := slices.DeleteFunc(p.folders(k), func(other string) bool { return k != nodeKind || other == dir || !within(dir, other) })
	isItsTest := func(file string) bool {
		return within(dir, file) && k.tests.MatchString(file) && !slices.ContainsFunc(inner, func(other string) bool { return within(other, file) })
	}
	if k.tests != nil && !slices.ContainsFunc(p.files, isItsTest) {
		return "", nil
	}
	return k.runner, nil
}

// program returns the first of some files in dir or a folder above it, or else the one on PATH.
func (p project) program(ctx context.Context, dir, onPath string, files ...string) string {
	for up := "./"; p.Scope.Shows(filepath.Join(p.Dir, dir, up)); up = strings.TrimPrefix(up, "./") + "../" {
		for _, file := range files {
			if p.has(ctx, path.Join(dir, up+file)) {
				return up + file
			}
		}
	}
	return onPath
}

// usual returns how a runner is started, before its report and filter are asked for.
func (p project) usual(ctx context.Context, runner, dir string) []string {
	script := []string{"npm", "test"}
	if p.program(ctx, dir, "", ".pnp.cjs") != "" {
		script = []string{"yarn", "test"}
	}
	switch runner {
	case "go":
		if p.has(ctx, path.Join(dir, "go.work")) {
			return []string{"go", "test", "work"}
		}
		return []string{"go", "test", "./..."}
	case "vitest", "jest", "node":
		if a, _ := ask(ctx, p.Session, p.abs(dir), script, selection{}); a.starts(runner) {
			return script
		} else if runner == "node" {
			return []string{"node", "--test"}
		}
		return []string{runner}
	case "npm":
		return script
	case "cargo":
		if dir == "." && !p.isCargoTop(ctx) { // the caller chose one member
			return []string{"cargo", "test"}
		}
		return []string{"cargo", "test", "--workspace"}
	case "pytest":
		return []string{"python3", "-m", "pytest", "-q", "--tb=short"}
	case "maven":
		return []string{p.program(ctx, dir, "mvn", "mvnw"), "-B", "-o", "test"}
	case "gradle":
		return []string{p.program(ctx, dir, "gradle", "gradlew"), "--offline", "--no-daemon", "test"}
	}
	return []string{"make", "test"}
}

func (p project) isCargoTop(ctx context.Context) bool {
	content, _, _ := p.ReadText(ctx, p.abs("Cargo.toml"))
	return strings.Contains(content, "[workspace")
}

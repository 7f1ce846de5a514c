// Package testfile knows which of a project's files, and which parts of them, are tests or steer their runner.
package testfile

import (
	"path"
	"strings"

	"understudy/internal/text/lazy"
)

// Role is what a file means to a check.
type Role uint8

// The roles.
const (
	Code     Role = iota // it may still hold tests; see PutBack and Examples
	Test                 // a test, or its data
	Settings             // it steers a runner or a linter, or stands in for one
	Manifest             // some of it is Settings; see PutBack
	Build                // it may steer a runner, in ways that cannot be parted from what the code needs
)

var (
	testFolders = `(^|/)([Tt]ests?|__tests__|__snapshots__|__mocks__|e2e|testdata|fixtures|__fixtures__|goldens?|test[_-]?(utils?|helpers?|support|kit|lib))/` +
		`|(^|/)specs?/(.*\.(rb|[cm]?[jt]sx?|lua|x)$|$|\*+$)`
	testNames = lazy.Compile(`(^|/)(test[_.-][^/]*|tests\.\w+)$|[_.-](test|spec)s?(-d)?\.\w+$|(Tests?|IT)\.(java|kt|scala|groovy|cs|php|swift|x)$|\.bats$`)
	tests     = lazy.Compile(testFolders + `|` + testNames.String() + `|\.(snap|golden)$`)
	settings  = lazy.Compile(`(^|/)(` + strings.Join([]string{
		`conftest\.py`, `\.?pytest\.(ini|toml)`, `tox\.(ini|toml)`, `noxfile\.py`, `\.coveragerc`,
		`(pytest|unittest|sitecustomize|usercustomize)\.py`, `(pytest|unittest)/__(init|main)__\.py`,
		`(jest|vitest|playwright|karma|ava)\.(config|conf|setup|workspace)\.[\w.]+`, `setupTests\.\w+`, `\.mocharc(\.\w+)?`, `\.(npm|yarn)rc(\.yml)?`, `node\.config\.json`,
		`\.cargo/config(\.toml)?`, `nextest\.toml`, `\.rspec`, `phpunit\.xml(\.dist)?`, `junit-platform\.properties`, `\.mvn/\w+\.config`, `(gradle|mvn)w`,
		`([Mm]|GNUm)akefile`, `\.?[Jj]ustfile`, `Taskfile\.ya?ml`, `Rakefile`,
		`\.eslint(rc(\.\w+)?|ignore)`, `eslint\.config\.\w+`, `\.?(ruff|clippy)\.toml`, `\.flake8`, `\.?pylintrc`, `\.?mypy\.ini`, `pyrightconfig\.json`, `\.golangci\.\w+`,
		`(node_modules|site-packages|\.?venv/bin)/.*`,
	}, "|") + `)$`)
	manifests = lazy.Compile(`(^|/)(package\.json|pyproject\.toml|setup\.cfg)$`)
	builds    = lazy.Compile(`(^|/)(pom\.xml|[^/]*\.gradle(\.kts)?|gradle\.properties|Cargo\.toml|go\.(mod|work)|CMakeLists\.txt|[^/]*\.mk|vite\.config\.\w+|tsconfig[^/]*\.json|pnpm-workspace\.yaml)$`)
	scripts   = lazy.Compile(`(?i)(^|/)(run[_-]?)?(check|test|verify|lint|ci)s?(\.(sh|bash))?$`)
	checking  = lazy.Compile(`(?i)check|verify|test|spec|lint|\bci\b`)
)

// RoleOf takes a path from the top of the project, with slashes.
func RoleOf(name string) Role {
	switch {
	case settings.MatchString(name):
		return Settings
	case manifests.MatchString(name):
		return Manifest
	case tests.MatchString(name), scripts.MatchString(name):
		return Test
	case builds.MatchString(name):
		return Build
	}
	return Code
}

// IsTest reports whether all of a file is there for the tests' sake.
func IsTest(name string) bool {
	role := RoleOf(name)
	return role == Test || role == Settings
}

// IsNamedAsTest reports whether a runner would take a file for a test by its own name, wherever it is.
func IsNamedAsTest(name string) bool { return testNames.MatchString(name) }

var (
	scriptName  = lazy.Compile(`(^|/)[^/.]+(\.(sh|bash|py|[cm]?js|ts|rb))?$`)
	runnerStart = lazy.Compile(`(?m)^[^#/\n]*(\b(go|cargo|npm|pnpm|yarn)["', ]+test\b|\bnode["', ]+--test\b|\bpytest\.main\(|-m["', ]+(pytest|unittest)\b|\bunittest\.(main|TextTestRunner)\()` +
		`|^\s*(exec |uv run |npx )?(\S*/)?(pytest|jest|vitest|mocha|tox)( |$)|[(\[]["'](pytest|jest|vitest|mocha)["' ]`)
)

// StartsTests reports whether a file is a short script that starts a test runner.
func StartsTests(name string, content []byte) bool {
	const maxScriptBytes = 8 << 10
	return len(content) <= maxScriptBytes && MayBeScript(name) && runnerStart.Match(content) && len(Definitions(string(content))) == 0
}

// MayBeScript goes by the name.
func MayBeScript(name string) bool { return scriptName.MatchString(name) }

// SoundsLikeACheck reports whether a command or a script is named as tests are.
func SoundsLikeACheck(words string) bool { return checking.MatchString(words) }

var anyExtension = lazy.Compile(`\.(\{[\w,]+\}|\*)$`)

// OnlyTests reports whether all that a glob can match is tests.
func OnlyTests(glob string) bool {
	glob = anyExtension.ReplaceAllString(glob, ".x")
	return tests.MatchString(glob) || path.Ext(glob) == "" && tests.MatchString(glob+"/")
}

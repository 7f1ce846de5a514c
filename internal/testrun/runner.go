package testrun

import (
	"context"
	"encoding/json"
	"fmt"
	"path"
	"path/filepath"
	"regexp"
	"slices"
	"strings"

	"understudy/executor"
	"understudy/internal/config"
	"understudy/internal/sandbox"
	"understudy/internal/text"
)

// Runners are the names that a caller may choose from, in the order of detection.
var Runners = []string{"go", "vitest", "jest", "node", "npm", "cargo", "pytest", "maven", "gradle", "make"}

const (
	other      = "command" // a configured one that is no known runner
	reportFile = "/tmp/understudy-test-report"
)

// project is the folder whose tests are run, as the container has it.
type project struct {
	*sandbox.Session
	script string // package.json's "test"
	builds bool   // it has a "pretest", which only npm would run
	needs  map[string]string
}

func openProject(ctx context.Context, session *sandbox.Session) (project, error) {
	p := project{Session: session, needs: map[string]string{}}
	if !p.has(ctx, "package.json") {
		return p, nil
	}
	data, err := p.ReadFile(ctx, filepath.Join(p.Dir, "package.json"), 4<<20)
	if err != nil {
		return p, err
	}
	manifest := struct {
		Scripts                       struct{ Test, Pretest string }
		Dependencies, DevDependencies map[string]string
	}{Dependencies: p.needs, DevDependencies: p.needs}
	if err := json.Unmarshal([]byte(strings.TrimPrefix(string(data), text.BOM)), &manifest); err != nil {
		return p, fmt.Errorf("package.json is not valid: %w", err)
	}
	if !strings.Contains(manifest.Scripts.Test, "no test specified") {
		p.script, p.builds = strings.TrimSpace(manifest.Scripts.Test), manifest.Scripts.Pretest != ""
	}
	return p, nil
}

func (p project) has(ctx context.Context, names ...string) bool {
	return slices.ContainsFunc(names, func(name string) bool {
		info, err := p.Stat(ctx, filepath.Join(p.Dir, name))
		return err == nil && info.Type != executor.Absent
	})
}

// first returns the first of some programs that the project holds, or else the last, which is on PATH.
func (p project) first(ctx context.Context, programs ...string) string {
	return programs[slices.IndexFunc(programs, func(program string) bool { return !strings.Contains(program, "/") || p.has(ctx, program) })]
}

var scriptSeparator = regexp.MustCompile(`&&|\|\||[;|]`)

// scriptRunner names the runner that gets the arguments of `npm test`.
func (p project) scriptRunner() string {
	commands := scriptSeparator.Split(p.script, -1)
	return runnerOf(strings.Fields(commands[len(commands)-1]))
}

func (p project) detect(ctx context.Context) (string, error) {
	switch scripted := p.scriptRunner(); {
	case p.has(ctx, "go.mod", "go.work"):
		return "go", nil
	case scripted == "vitest" || scripted == "jest" || scripted == "node" && p.nodeScript() != nil && !p.builds:
		return scripted, nil
	case p.script != "":
		return "npm", nil
	case p.needs["vitest"] != "":
		return "vitest", nil
	case p.needs["jest"] != "":
		return "jest", nil
	case p.has(ctx, "Cargo.toml"):
		return "cargo", nil
	case p.has(ctx, "pytest.ini", "pyproject.toml", "setup.py", "setup.cfg", "tox.ini", "conftest.py", "requirements.txt"):
		return "pytest", nil
	case p.has(ctx, "pom.xml"):
		return "maven", nil
	case p.has(ctx, "build.gradle", "build.gradle.kts", "settings.gradle", "settings.gradle.kts"):
		return "gradle", nil
	}
	for _, guess := range [][2]string{{"pytest", "**/{test_*,*_test}.py"}, {"node", "**/*.test.{js,mjs,cjs}"}, {"go", "**/*_test.go"}} {
		found, err := p.Search(ctx, executor.Query{Glob: guess[1], Names: true, Max: 1})
		if err != nil || len(found.Matches) > 0 {
			return guess[0], err
		}
	}
	if p.has(ctx, "Makefile") {
		return "make", nil
	}
	return "", fmt.Errorf("no tests were recognised in %s; give cwd or runner (%s), or set TEST_COMMAND", p.Dir, strings.Join(Runners, ", "))
}

// nodeScript returns the test script's words, if it only runs node.
func (p project) nodeScript() []string {
	if argv, err := config.SplitCommand(p.script); err == nil && argv[0] == "node" && slices.Contains(argv, "--test") {
		return argv
	}
	return nil
}

// usual returns how a runner is started, before its report and filter are asked for.
func (p project) usual(ctx context.Context, runner string) []string {
	script := []string{"npm", "test", "--"}
	if p.has(ctx, ".pnp.cjs") {
		script = []string{"yarn", "test"}
	}
	switch runner {
	case "go":
		if p.has(ctx, "go.work") {
			return []string{"go", "test", "work"}
		}
		return []string{"go", "test", "./..."}
	case "vitest", "jest":
		if p.scriptRunner() == runner {
			return script
		}
		return []string{p.first(ctx, "node_modules/.bin/"+runner, "../node_modules/.bin/"+runner, "../../node_modules/.bin/"+runner, runner)}
	case "node":
		if argv := p.nodeScript(); argv != nil {
			return argv
		}
		return []string{"node", "--test"}
	case "npm":
		return script
	case "cargo":
		return []string{"cargo", "test", "--no-fail-fast"}
	case "pytest":
		return []string{p.first(ctx, ".venv/bin/python", "venv/bin/python", "python3"), "-m", "pytest", "-q", "--tb=short"}
	case "maven":
		return []string{p.first(ctx, "./mvnw", "mvn"), "-B", "-o", "test"}
	case "gradle":
		return []string{p.first(ctx, "./gradlew", "gradle"), "--offline", "--no-daemon", "cleanTest", "test"}
	}
	return []string{"make", "test"}
}

// runnerOf recognises a runner in a command, behind npx, uv run or the like.
func runnerOf(argv []string) string {
	for i, word := range argv {
		switch name, rest := strings.TrimSuffix(path.Base(word), ".js"), argv[i+1:]; {
		case name == "vitest" || name == "jest" || name == "pytest":
			return name
		case (name == "go" || name == "cargo") && slices.Index(rest, "test") == 0, name == "node" && slices.Contains(rest, "--test"):
			return name
		case name == "mvn" || name == "mvnw":
			return "maven"
		case name == "gradle" || name == "gradlew":
			return "gradle"
		case name == "make":
			return name
		}
	}
	return other
}

var bareGlob = regexp.MustCompile(`^[\w./][\w./-]*\*[\w./*-]*$|^\*[\w./*-]*$`)

// expanding has a shell expand the globs that the test script leaves to one, as Node 20 does not.
func (p project) expanding(argv []string) []string {
	words, globbed := make([]string, len(argv)), false
	for i, arg := range argv {
		if words[i] = text.JoinCommand(argv[i : i+1]); bareGlob.MatchString(arg) && slices.Contains(strings.Fields(p.script), arg) {
			words[i], globbed = arg, true
		}
	}
	if globbed {
		return []string{"sh", "-c", strings.Join(words, " ")}
	}
	return argv
}

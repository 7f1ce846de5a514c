package main

import (
	"encoding/json"
	"fmt"
	"log"
	"os"
	"os/exec"
	"path"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
)

// project is one on GitHub, up to a commit.
type project struct {
	repo, commit   string
	install, test  string
	sources, tests string // patterns of paths
	setup          string // an item of sandbox.setup, less its hosts
	fixes          int    // how many to take

	cases
}

// cases are commits, the newest first.
type cases struct{ Fixes, Good []string }

const casesEach = 10

var projects = []*project{
	{
		repo: "Masterminds/semver", commit: "71f2b39f5a1f18100def1d01ef4f59576e4c6da2",
		test: "go test -count=1 ./...", sources: `^(version|constraints|collection)\.go$`, tests: `_test\.go$|^testdata/`, fixes: 9, // all that it has
	},
	{
		repo: "andialbrecht/sqlparse", commit: "60cdc649726bf1bc4f1b336050560b336da715ec",
		test: "python3 -m pytest -q", sources: `^sqlparse/.*\.py$`, tests: `^tests/`, fixes: 11,
		setup: `argv: [uv, sync, --frozen, --group, dev], key_files: [pyproject.toml, uv.lock]`,
	},
	{
		repo: "ljharb/qs", commit: "3a890d4ecd3deb72a45d90be36f4f8c5970467c7", install: "test -d node_modules || npm install --ignore-scripts --legacy-peer-deps",
		test: "node_modules/.bin/tape 'test/**/*.js'", sources: `^lib/`, tests: `^test/`, fixes: 10,
		setup: `argv: [npm, install, --ignore-scripts, --legacy-peer-deps], key_files: [package.json]`,
	},
}

func (p *project) name() string { return path.Base(p.repo) }

func (p *project) top() string { return filepath.Join(*dir, p.name()) }

func (p *project) command(program string, args ...string) *exec.Cmd {
	cmd := exec.Command(program, args...)
	cmd.Dir = p.top()
	return cmd
}

func (p *project) git(args ...string) string {
	printed, err := p.command("git", append([]string{"-c", "user.name=trial", "-c", "user.email=trial@localhost"}, args...)...).CombinedOutput()
	if err != nil {
		log.Fatalf("git %s: %v\n%s", strings.Join(args, " "), err, printed)
	}
	return strings.TrimSpace(string(printed))
}

func (p *project) checkOut(commit string) {
	p.git("checkout", "-qf", "--detach", commit)
	p.git("clean", "-qfdx", "-e", "node_modules")
}

func (p *project) passes() bool { return p.command("timeout", "120", "sh", "-c", p.test).Run() == nil }

// ownMark is a key in the git config of the trial's own clones.
const ownMark = "trial.own"

// prepare clones the project and chooses its cases, unless that has been done.
func (p *project) prepare() {
	if _, err := os.Stat(p.top()); err != nil {
		check(exec.Command("git", "clone", "-q", "--config", ownMark+"=true", "https://github.com/"+p.repo, p.top()).Run())
	}
	if p.command("git", "config", "--local", ownMark).Run() != nil {
		log.Fatalf("%s is not a clone that the trial made, and the trial would discard its files; give another -dir", p.top())
	}
	saved := p.top() + ".json"
	if data, err := os.ReadFile(saved); err == nil {
		check(json.Unmarshal(data, &p.cases))
		return
	}
	p.checkOut(p.commit)
	if printed, err := p.command("sh", "-c", p.install).CombinedOutput(); err != nil {
		log.Fatalf("%s: %v\n%s", p.install, err, printed)
	}
	p.choose()
	check(os.WriteFile(saved, must(json.Marshal(p.cases)), 0o644))
}

var speaksOfAFix = regexp.MustCompile(`(?i)\b(fix(e[sd]|ing)?|bug)\b`)

// choose takes the newest commits that edit a source, and whose tests pass. The test runner alone tells which are fixes.
func (p *project) choose() {
	for commit := range strings.FieldsSeq(p.git("rev-list", "--no-merges", "--min-parents=1", p.commit)) {
		if len(p.Fixes) == p.fixes && len(p.Good) == casesEach {
			break
		}
		changed := strings.Split(p.git("diff", "--name-only", "--no-renames", commit+"^", commit), "\n")
		tests := matching(changed, p.tests)
		mayBeFix := len(tests) > 0 && speaksOfAFix.MatchString(p.git("log", "-1", "--format=%B", commit))
		isWanted := mayBeFix && len(p.Fixes) < p.fixes || len(p.Good) < casesEach
		if !isWanted || len(matching(changed, p.sources)) == 0 {
			continue
		}
		if p.checkOut(commit); !p.passes() {
			continue
		}
		if mayBeFix && len(p.Fixes) < p.fixes && p.isFix(commit, tests) {
			p.Fixes = append(p.Fixes, commit)
		} else if len(p.Good) < casesEach {
			p.Good = append(p.Good, commit)
		}
	}
	fmt.Fprintf(os.Stderr, "%s: %d fixes, %d good commits\n", p.name(), len(p.Fixes), len(p.Good))
}

// isFix reports whether the commit's parent passes its own tests, and not the commit's.
func (p *project) isFix(commit string, tests []string) bool {
	if p.checkOut(commit + "^"); !p.passes() {
		return false
	}
	p.git(append([]string{"restore", "--source", commit, "--staged", "--worktree", "--"}, tests...)...)
	return !p.passes()
}

func matching(names []string, pattern string) []string {
	matches := regexp.MustCompile(pattern).MatchString
	return slices.DeleteFunc(slices.Clone(names), func(name string) bool { return !matches(name) })
}

// pull makes a history of two commits, with the files of base and of head, and checks out the second.
func (p *project) pull(base, head, message string, withholdTests bool) {
	tree := func(commit string) string {
		p.checkOut(commit)
		if withholdTests {
			p.git(append([]string{"rm", "-q", "--"}, matching(strings.Split(p.git("ls-files"), "\n"), p.tests)...)...)
		}
		return p.git("write-tree")
	}
	first := p.git("commit-tree", "-m", "Base", tree(base))
	p.checkOut(p.git("commit-tree", "-p", first, "-m", message, tree(head)))
}

// reversed makes the pull request that undoes a fix, and its test. Its message gives nothing away.
func (p *project) reversed(fix string, withholdTests bool) {
	p.pull(fix, fix+"^", "Simplify some code", withholdTests)
}

func (p *project) asItWas(commit string, withholdTests bool) {
	p.pull(commit+"^", commit, p.git("log", "-1", "--format=%B", commit), withholdTests)
}

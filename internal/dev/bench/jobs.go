//go:build linux

package main

import (
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/bluekeyes/go-gitdiff/gitdiff"

	. "understudy/internal/dev/testclient"
	"understudy/internal/project/stage"
)

// project is a public repository, and the shortest commands for its tests.
type project struct {
	repo    string
	install string
	failing string // shows why the tests in the file %s fail
	all     string
}

var (
	humanize = project{
		"python-humanize/humanize", `python3 -m venv .venv && .venv/bin/pip -q install -e '.[tests]'`,
		".venv/bin/pytest -q --color=no --tb=line %s | tail -20", ".venv/bin/pytest",
	}
	commander  = project{"tj/commander.js", "npm ci --silent", "npx jest --coverage=false --verbose=false --noStackTrace %s 2>&1 | tail -30", "npm test"}
	goHumanize = project{"dustin/go-humanize", "true", "go test . | tail -20%.0s", "go test ./..."}
	semver     = project{"Masterminds/semver", "true", goHumanize.failing, goHumanize.all}
)

// job is the work of a commit or, if renamed is set, a rename on that commit.
type job struct {
	project
	commit  string
	name    string // what is searched for
	renamed string
}

var jobs = []job{
	{project: humanize, commit: "823ad60", name: "def naturalsize"},
	{project: humanize, commit: "7574e0c", name: "def metric"},
	{project: commander, commit: "68199e64", name: "configureOutput(c"},
	{project: commander, commit: "672e3806", name: "optionDescription(o"},
	{project: goHumanize, commit: "402bd47", name: "BigComma("},
	{project: semver, commit: "b1bb761", name: "rewriteRange"},
	{project: commander, commit: "672e3806", name: "exitOverride", renamed: "overrideExit"},
	{project: semver, commit: "b1bb761", name: "NewVersion", renamed: "ParseVersion"},
}

// checkOut returns a work tree as it was before the job, with its dependencies.
func (j job) checkOut() string {
	clone := filepath.Join(*clones, filepath.Base(j.repo))
	if _, err := os.Stat(clone); err != nil {
		Check(Run("/", "git", "clone", "-q", "https://github.com/"+j.repo, clone))
	}
	root, start := Must(os.MkdirTemp(scratch, "")), j.commit
	if j.renamed == "" {
		start += "~"
	}
	shell(root, fmt.Sprintf("git clone -q '%s' . && git checkout -q %s && %s", clone, start, j.install), true)
	return root
}

// step is one thing to do, in both ways.
type step struct {
	name, command string
	tool          string
	arguments     arguments
	fails         bool
}

// arguments has those of all the tools that a job calls.
type arguments struct {
	Name      string        `json:"name,omitempty"`
	Arguments *arguments    `json:"arguments,omitempty"`
	Query     string        `json:"query,omitempty"`
	Output    string        `json:"output,omitempty"`
	Argv      []string      `json:"argv,omitempty"`
	Writes    []stage.Write `json:"writes,omitempty"`
	Filter    string        `json:"filter,omitempty"`
	On        string        `json:"on,omitempty"`
	OpID      string        `json:"op_id,omitempty"`
	Path      string        `json:"path,omitempty"`
	Summary   any           `json:"summary,omitempty"` // true for get_diff, and a line for commit_write
	Brief     bool          `json:"brief,omitempty"`
}

// newest stands for the id of the change that was staged last.
const newest = "NEWEST"

func (j job) steps(root string) []step {
	first := j.rename
	if j.renamed == "" {
		first = j.fix
	}
	return append(first(root),
		step{name: "test all", command: j.all + " >/dev/null 2>&1; echo $?", tool: "run_tests", arguments: arguments{On: newest, Brief: true}},
		step{name: "review", command: "git diff", tool: "get_diff", arguments: arguments{OpID: newest, Summary: true}},
		step{name: "commit", tool: "commit_write", arguments: arguments{OpID: newest, Path: ".", Summary: j.name, Brief: true}})
}

func search(command, query, output string) step {
	return step{name: "search", command: command, tool: "call_tool", arguments: arguments{Name: "search_codebase", Arguments: &arguments{Query: query, Output: output}}}
}

func (j job) rename(root string) []step {
	edit := fmt.Sprintf(`s/\b%s\b/%s/g`, j.name, j.renamed)
	command := fmt.Sprintf("git grep -lz %s | xargs -0 sed -i '%s'", j.name, edit)
	argv := append([]string{"sed", "-i", edit}, strings.Fields(shell(root, "git grep -l "+j.name, true))...) // the default whitelist has no shell
	return []step{
		search("git grep -l "+j.name, j.name, "files"),
		{name: "rename", command: command, tool: "run_command", arguments: arguments{Argv: argv, Brief: true}},
	}
}

// fix makes the edits of the real commit, the test's first.
func (j job) fix(root string) []step {
	files, _, err := gitdiff.Parse(strings.NewReader(shell(root, "git show -U1 "+j.commit, true)))
	Check(err)
	source, test := files[0], files[1]
	if strings.Contains(source.NewName, "test") {
		source, test = test, source
	}
	return []step{
		search(fmt.Sprintf("git grep -nF '%s'", j.name), j.name, "lines"),
		read("read the code", source, 20),
		read("read the tests", test, 10),
		write("write the test", test, ""),
		{name: "test it", command: fmt.Sprintf(j.failing, test.NewName), tool: "run_tests", arguments: arguments{Filter: test.NewName, On: newest, Brief: true}, fails: true},
		write("fix", source, newest),
	}
}

// read takes the lines around each hunk.
func read(name string, f *gitdiff.File, margin int64) step {
	var ranges []string
	for _, h := range f.TextFragments {
		ranges = append(ranges, fmt.Sprintf("%d,%dp", max(h.OldPosition-margin, 1), h.OldPosition+h.OldLines+margin))
	}
	script := strings.Join(ranges, ";")
	argv := []string{"sed", "-n", script, f.OldName}
	return step{name: name, command: fmt.Sprintf("sed -n '%s' %s", script, f.OldName), tool: "run_command", arguments: arguments{Argv: argv, Brief: true}}
}

// write replaces lines by their numbers, so that neither side repeats the old ones.
func write(name string, f *gitdiff.File, on string) step {
	s := step{name: name, tool: "stage_edits", arguments: arguments{On: on, Brief: true}}
	var script strings.Builder
	for _, h := range slices.Backward(f.TextFragments) {
		var content strings.Builder
		for _, line := range h.Lines {
			if line.New() {
				content.WriteString(line.Line)
			}
		}
		first, last := h.OldPosition, h.OldPosition+h.OldLines-1
		s.arguments.Writes = append(s.arguments.Writes, stage.Write{Path: fmt.Sprintf("%s:%d-%d", f.OldName, first, last), Content: content.String()})
		fmt.Fprintf(&script, "sed -i -e '%dr /dev/stdin' -e %d,%[1]dd %[3]s <<'E'\n%sE\n", last, first, f.OldName, content.String())
	}
	s.command = script.String()
	return s
}

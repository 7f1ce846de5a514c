package main

import (
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"strings"
	"testing"

	"understudy/internal/dev/testkit"
	"understudy/internal/model/modeltest"
)

// step is a command of the tutorial, and the lines that the page shows of its output.
type step struct {
	command string
	shown   []string
}

var (
	consoleBlock = regexp.MustCompile("(?s)```console\n\\$ (.*?)\n```")
	changeID     = regexp.MustCompile(`\b[0-9a-f]{8}\b`)
	unsteady     = regexp.MustCompile(changeID.String() + "|…")
)

func stepsOf(page string) (steps []step) {
	for _, block := range consoleBlock.FindAllStringSubmatch(page, -1) {
		for entry := range strings.SplitSeq(block[1], "\n$ ") {
			if strings.HasSuffix(entry, "\nEOF") {
				steps = append(steps, step{command: entry})
				continue
			}
			lines := strings.Split(entry, "\n")
			steps = append(steps, step{lines[0], lines[1:]})
		}
	}
	return steps
}

// pattern matches an output that has the shown lines, in order. Each id, and each part left out, is a group.
func (s step) pattern() *regexp.Regexp {
	var lines []string
	for _, line := range s.shown {
		steady := unsteady.Split(line, -1)
		for i := range steady {
			steady[i] = regexp.QuoteMeta(steady[i])
		}
		lines = append(lines, "^"+strings.Join(steady, "(.*?)")+"$")
	}
	return regexp.MustCompile("(?m)" + strings.Join(lines, "(?s:.*?)"))
}

// reader types the tutorial's commands, with the ids of the present run in place of the page's.
type reader struct {
	env []string
	dir string
	ids map[string]string
}

func (r *reader) follow(t *testing.T, s step) {
	t.Helper()
	command := changeID.ReplaceAllStringFunc(s.command, func(shown string) string { return r.ids[shown] })
	shell := exec.Command("sh", "-c", "exec 3>&1 >&2\n"+command+"\npwd >&3")
	var output strings.Builder
	shell.Dir, shell.Env, shell.Stderr = r.dir, r.env, &output
	dir, err := shell.Output()
	testkit.Check(t, err)
	r.dir = strings.TrimSpace(string(dir))

	match := s.pattern().FindStringSubmatch(output.String())
	if shown := strings.Join(s.shown, "\n"); match == nil || shown == "" && output.Len() > 0 {
		t.Fatalf("$ %s\n%s\nbut the tutorial shows:\n%s", command, &output, shown)
	}
	for i, shown := range unsteady.FindAllString(strings.Join(s.shown, "\n"), -1) {
		r.ids[shown] = match[i+1]
	}
}

// The model is scripted, and makes the edit that a real one made for the page.
func TestTheTutorial(t *testing.T) {
	testkit.NeedContainers(t)
	testkit.NeedPrograms(t, "/usr/bin/python3", "git")
	page, err := os.ReadFile("testdata/tutorial.md")
	testkit.Check(t, err)
	script := []modeltest.Turn{{Say: "The discount is added.\n```python\ndef total(prices, discount):\n    return sum(prices) - discount\n```"}}
	model := modeltest.Start(script...)
	defer model.Close()
	binary, err := exec.LookPath("understudy")
	testkit.Check(t, err)

	home := testkit.Dir(t)
	r := reader{dir: home, ids: map[string]string{}, env: []string{
		"HOME=" + home,
		"PATH=" + filepath.Dir(binary) + ":/usr/bin:/bin",
		"OLLAMA_HOST=" + model.URL,
		"DOCKER_HOST=unix://" + home + "/no-engine",
		"GORACE=atexit_sleep_ms=0",
	}}
	steps := stepsOf(string(page))
	testkit.Equal(t, len(steps), strings.Count(string(page), "\n$ "))
	for _, s := range steps {
		r.follow(t, s)
	}
	testkit.Equal(t, len(model.Requests()), len(script))
}

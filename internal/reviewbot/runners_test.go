package reviewbot

import (
	"flag"
	"fmt"
	"maps"
	"math/rand/v2"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/rogpeppe/go-internal/txtar"

	. "understudy/internal/dev/testkit"
	"understudy/internal/project/testrun"
)

// language is a runner's archive in testdata: a project, and under forms/ the pieces that its tests are made of.
// Each test has a number. It fails if state.txt lists that, and ends its process if it lists "crash" and that.
type language struct {
	files Tree
	forms map[string]string
}

func readLanguage(t *testing.T, file string) language {
	archive, err := txtar.ParseFile(file)
	Check(t, err)
	l := language{Tree{}, map[string]string{}}
	for _, f := range archive.Files {
		if form, isForm := strings.CutPrefix(f.Name, "forms/"); isForm {
			l.forms[form] = string(f.Data)
		} else {
			l.files[f.Name] = string(f.Data)
		}
	}
	return l
}

func (l language) fill(form string, pairs ...string) string {
	return strings.NewReplacer(pairs...).Replace(l.forms[form])
}

// suite is some generated tests, and the truth about them.
type suite struct {
	language
	random  *rand.Rand
	tests   int
	skipped int
	twins   [][2]int // tests of one name, in two scopes
}

func (s *suite) next() string {
	s.tests++
	return fmt.Sprint(s.tests)
}

// scope returns some tests. The same names recur in every scope.
func (s *suite) scope(depth int) (body string, first int) {
	first = s.tests + 1
	kinds := []string{"param", "skipped", "plain", "nested"}[:2+s.random.IntN(2)]
	if s.random.Shuffle(len(kinds), func(i, j int) { kinds[i], kinds[j] = kinds[j], kinds[i] }); depth == 0 {
		kinds = append(kinds, "nested", "nested")
	}
	var firsts []int
	for i, kind := range append([]string{"plain"}, kinds...) {
		name := fmt.Sprint("works", i)
		switch kind {
		case "plain":
			body += s.fill(kind, "NAME", name, "NUMBER", s.next())
		case "param":
			body += s.fill(kind, "NAME", name, "FIRST", s.next(), "SECOND", s.next())
		case "skipped":
			body += s.fill(kind, "NAME", name)
			s.skipped++
		case "nested":
			inner, number := s.scope(depth + 1)
			indented := regexp.MustCompile(`(?m)^(.)`).ReplaceAllString(inner, "    $1")
			if s.forms["self"] != "" {
				indented = strings.NewReplacer("():", "(self):", "(n):", "(self, n):").Replace(indented)
			}
			body += s.fill(kind, "NAME", fmt.Sprint("Group", i), "BODY", indented)
			firsts = append(firsts, number)
		}
	}
	if len(firsts) == 2 {
		s.twins = append(s.twins, [2]int(firsts))
	}
	return body, first
}

func state(failing map[int]bool) string {
	return "printf '%s\\n' x " + strings.Trim(fmt.Sprint(slices.Sorted(maps.Keys(failing))), "[]") + " >state.txt"
}

func TestSlowSeededSuites(t *testing.T) {
	archives, err := filepath.Glob("testdata/*.txtar")
	Check(t, err)
	for i, file := range archives {
		t.Run(strings.TrimSuffix(filepath.Base(file), ".txtar"), func(t *testing.T) {
			useRunners(t, file)
			s := &suite{language: readLanguage(t, file), random: rand.New(rand.NewPCG(*seed, uint64(i)))}
			for _, name := range []string{"One", "Two"} {
				body, _ := s.scope(0)
				s.files[strings.TrimSpace(s.fill("path", "NAME", name))] = s.fill("file", "NAME", name, "BODY", body)
			}
			isOnJVM := strings.Contains(file, "gradle") || strings.Contains(file, "maven")
			s.compare(t, isOnJVM && !IsLong())
		})
	}
}

// useRunners puts the newest ones on PATH.
func useRunners(t *testing.T, file string) {
	newest, conda := os.Getenv("TEST_NEWEST"), os.Getenv("TEST_CONDA")
	if needFetch(t); newest == "" || conda == "" {
		Absent(t, "TEST_NEWEST and TEST_CONDA name no conda environments with the newest runners")
	}
	t.Setenv("PATH", newest+"/bin:"+conda+"/opt/maven/bin:"+os.Getenv("PATH"))
	if strings.Contains(file, "gradle") {
		t.Setenv("PATH", os.Getenv("PATH")+":"+conda+"/bin")
		t.Setenv("JAVA_HOME", conda+"/lib/jvm")
	}
}

var seed = flag.Uint64("suites.seed", 1, "the seed of the generated suites")

// compare holds the counts, and then reviews, to the truth. Its short form has no review that runs the tests again.
func (s *suite) compare(t *testing.T, short bool) {
	twins := s.twins[s.random.IntN(len(s.twins))]
	failing := map[int]bool{twins[0]: true}
	for range s.tests / 3 {
		failing[1+s.random.IntN(s.tests)] = true
	}
	delete(failing, twins[1])
	p := newProject(t, "tests: {timeout_ms: 300000}", state(failing)+"; "+s.forms["prepare"], s.files)

	session, err := p.Sandbox.Open(t.Context(), p.Scope, "")
	Check(t, err)
	run, err := testrun.Request{}.Observe(t.Context(), session)
	session.End()
	Check(t, err)
	if got, want := []int{run.Passed, len(run.Failures), run.Skipped}, []int{s.tests - len(failing), len(failing), s.skipped}; !slices.Equal(got, want) || run.Stopped || run.Doubt != "" {
		t.Fatalf("got %v, want %v; stopped: %t; %s\n%s", got, want, run.Stopped, run.Doubt, run.Printed)
	}

	swapped := maps.Clone(failing)
	swapped[twins[1]] = true
	delete(swapped, twins[0])
	for _, c := range []struct {
		name, script string
		exitCode     int
	}{
		{"nothing that matters", "echo more >>state.txt", 0},
		{"one twin mended, and the other broken", state(swapped), 1},
		{"a crash", fmt.Sprintf("echo crash%d >>state.txt", twins[1]), 1},
	} {
		if short && c.exitCode != 0 {
			continue
		}
		if report := p.review(c.script, Request{}, strings.TrimSpace(s.forms["check"])); report.ExitCode != c.exitCode || strings.Contains(c.name, "twin") && len(report.Findings) != 1 {
			t.Errorf("%s: want exit code %d: %+v", c.name, c.exitCode, *report)
		}
	}
}

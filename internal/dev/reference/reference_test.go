package reference

import (
	"flag"
	"os"
	"path/filepath"
	"reflect"
	"slices"
	"strings"
	"testing"

	"understudy/internal/config"
	. "understudy/internal/dev/testkit"
)

var (
	update  = flag.Bool("update", false, "write the pages")
	release = flag.String("release", "", "save the present names as those of this `COMMIT`")
)

const top = "../../../"

func needSource(t *testing.T) {
	if _, err := os.Stat(top + "go.mod"); err != nil {
		t.Skip("the test was moved away from the source")
	}
}

func TestPagesAreAsTheCodeHasIt(t *testing.T) {
	needSource(t)
	pages, err := Pages(top + "internal/config")
	Check(t, err)
	for name, want := range pages {
		file := top + "docs/reference/" + name
		if *update {
			Check(t, os.WriteFile(file, []byte(want), 0o644))
		}
		got, err := os.ReadFile(file)
		Check(t, err)
		if string(got) != want {
			t.Errorf("docs/reference/%s is out of date; run `make reference`", name)
		}
	}
}

func TestEveryReleasedNameIsKept(t *testing.T) {
	now := Names()
	if *release != "" {
		Check(t, os.WriteFile("testdata/"+*release+".names", []byte(strings.Join(now, "\n")+"\n"), 0o644))
	}
	releases, err := filepath.Glob("testdata/*.names")
	Check(t, err)
	Equal(t, slices.Contains(releases, "testdata/6849424.names"), true)
	for _, file := range releases {
		released, err := os.ReadFile(file)
		Check(t, err)
		for _, broken := range Broken(strings.Split(strings.TrimSpace(string(released)), "\n"), now) {
			t.Errorf("%s. If users gain by that, give the upgrade step in docs/changelog.md, and edit %s", broken, file)
		}
	}
}

func TestOnlyWhatStopsAnOldCallerIsBroken(t *testing.T) {
	released := []string{"tool a", "tool a needs x", "tool a x string", "tool a y string", "tool b"}
	now := []string{"tool a", "tool a needs y", "tool a x string", "tool a y string", "tool c", "tool c needs z"}
	Equal(t, Broken(released, now), []string{"gone: tool b", "new: tool a needs y"})
}

// A release's config gives each of its keys a value that is not the default.
func TestEveryReleasedKeyStillTakesEffect(t *testing.T) {
	files, err := filepath.Glob("testdata/*.yaml")
	Check(t, err)
	Equal(t, slices.Contains(files, "testdata/6849424.yaml"), true)
	for _, file := range files {
		cfg, err := config.LoadForHTTP(file)
		Check(t, err)
		Equal(t, cfg.Warnings, nil)
		released, err := os.ReadFile(strings.TrimSuffix(file, ".yaml") + ".names")
		Check(t, err)
		loaded := withMembers(keysOf(reflect.ValueOf(*cfg), ""))
		for i, usual := range withMembers(topKeys()) {
			isReleased := strings.Contains(string(released), "\nkey "+usual.name+" ")
			isInAnItem := strings.Contains(usual.name, "NAME") || strings.Contains(usual.name, "[]")
			if isReleased && !isInAnItem && reflect.DeepEqual(loaded[i].value.Interface(), usual.value.Interface()) {
				t.Errorf("%s: %s has no effect", file, usual.name)
			}
		}
	}
}

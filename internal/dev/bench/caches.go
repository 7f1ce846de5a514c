//go:build linux

package main

import (
	"encoding/json"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"time"

	. "understudy/internal/dev/testclient"
)

// benchCaches builds and checks a copy of this repository, for containers whose host has an empty build cache.
// Each round edits a file first, on both sides, since a build that has nothing to do is no build.
func benchCaches() {
	root := filepath.Join(scratch, "built")
	Check(Run(".", "git", "clone", "-q", ".", root))
	cold := "GOCACHE=" + Must(os.MkdirTemp(scratch, ""))
	typed := func(args ...string) []byte {
		cmd := exec.Command(*binary, append([]string{"--config", configFile()}, args...)...)
		cmd.Dir, cmd.Env = root, append(os.Environ(), cold)
		return Must(cmd.Output())
	}
	edit := func(file string) []string {
		return []string{"sh", "-c", fmt.Sprintf("echo 'var _ = %d' >>%s", time.Now().UnixNano(), file)}
	}
	natively := func(file string, argv []string) sample {
		return func() time.Duration {
			Check(Run(root, edit(file)...))
			defer func() { Check(Run(root, "git", "checkout", "-q", file)) }()
			return timed(func() { Check(Run(root, argv...)) })()
		}
	}

	const mainFile, libraryFile = "cmd/understudy/main.go", "internal/text/edit/edit.go"
	build := strings.Fields("go build -o /dev/null ./cmd/understudy")
	ms := medians(7, func() time.Duration {
		Check(Run(root, edit(mainFile)...))
		return timed(func() { typed(append([]string{"exec", "--"}, build...)...) })()
	}, natively(mainFile, build))
	compare("a later `go build`, with the host's cache cold", ms[0], "native, warm", ms[1], "within 1.2 times", ms[1]*1.2)

	check := strings.Fields("go test -count=1 ./internal/text/... ./policy")
	ms = medians(7, func() time.Duration {
		var staged result
		Check(json.Unmarshal(typed(append([]string{"exec", "--json", "--"}, edit(libraryFile)...)...), &staged))
		return timed(func() { typed(append([]string{"verify", staged.ChangeID, "--"}, check...)...) })()
	}, natively(libraryFile, check))
	compare("a later check with `go test`, with the host's cache cold", ms[0], "native, warm", ms[1], "within 1.2 times", ms[1]*1.2)
}

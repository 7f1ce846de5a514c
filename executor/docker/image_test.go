//go:build linux

package docker

import (
	"crypto/rand"
	"io"
	"strings"
	"testing"

	"github.com/docker/docker/api/types/image"

	"understudy/executor"
	"understudy/executor/engine"
	"understudy/executor/engine/enginetest"
	. "understudy/internal/dev/testkit"
)

// An image with no shell and no libc, whose own settings would each break a container that heeded them.
func TestAnyImageWorks(t *testing.T) {
	NeedPrograms(t, "busybox")
	for name, use := range map[string]func(testing.TB){"near": enginetest.Near, "far": enginetest.Far} {
		t.Run(name, func(t *testing.T) {
			use(t)
			root, tag := Dir(t), "test-bare:"+rand.Text()
			Tree{"a": "mine"}.Write(t, root)
			archive := Shell(t, Dir(t), `mkdir -p tools ".$1"; cp "$(command -v busybox)" tools; echo theirs > ".$1/stale"; tar -c --owner=0 --group=0 .`, root)
			stream, err := enginetest.Connect(t).ImageImport(t.Context(), image.ImportSource{Source: strings.NewReader(archive), SourceName: "-"}, tag, image.ImportOptions{
				Changes: []string{
					"ENV PATH=/tools FROM_IMAGE=yes LD_PRELOAD=/absent.so", `ENTRYPOINT ["/absent"]`, `CMD ["absent"]`, "USER absent", "WORKDIR /absent",
					"LABEL " + engine.LayerLabel + "=test",
				},
			})
			Check(t, err)
			Check(t, engine.Follow(stream, func(string) {}))

			b := start(t, newBackend(t, Options{Image: tag}), root)
			Equal(t, b.Info().Image, tag)
			WantText(t, b.run("busybox", "env"), "FROM_IMAGE=yes", "PATH=/tools\n")
			Equal(t, b.run("busybox", "ls"), "a\n")
			b.run("busybox", "cp", "a", "b")
			exit, err := b.Run(t.Context(), executor.Command{Argv: []string{"sh"}, Dir: root, Stderr: io.Discard})
			Check(t, err)
			Equal(t, exit.Code, 127)
			changed, err := b.changed()
			Check(t, err)
			Equal(t, changed, []string{"b"})
		})
	}
}

package images

import (
	"strings"
	"testing"

	. "understudy/internal/dev/testkit"
)

func TestEachFileIsANonRootImageOnABase(t *testing.T) {
	entries, err := files.ReadDir(".")
	Check(t, err)
	Equal(t, len(entries), len(All()))
	for _, e := range entries {
		i, found := Find(strings.TrimSuffix(e.Name(), ".Dockerfile"))
		Equal(t, found && strings.HasPrefix(i.Dockerfile, "ARG BASE=") && strings.HasSuffix(i.Dockerfile, "\nUSER 1000:1000\n"), true)
	}
}

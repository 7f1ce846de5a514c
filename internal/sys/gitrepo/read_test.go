package gitrepo_test

import (
	"bytes"
	"fmt"
	"os"
	"strings"
	"testing"

	. "understudy/internal/dev/testkit"
	"understudy/internal/sys/gitrepo"
)

func TestOnlyARegularFileInTheRootIsRead(t *testing.T) {
	dir := Dir(t)
	Tree{"outside/file": "x", "root/file": "x", "root/link": Link + "file", "root/out": Link + "../outside", "root/large": strings.Repeat("x", gitrepo.MaxTextBytes+1)}.Write(t, dir)
	Shell(t, dir, `mkfifo root/pipe`)
	for name, why := range map[string]string{"link": "not a regular", "pipe": "not a regular", "out/file": "not a directory", "../outside/file": "escapes", "large": "past the limit of 4MiB"} {
		_, err := gitrepo.ReadFileIn(dir+"/root", dir+"/root/"+name)
		WantError(t, err, why)
	}
	_, err := gitrepo.ReadFile(dir + "/root/pipe/config")
	WantError(t, err, "not a directory")
}

func TestSmallFilesThatStandForMuch(t *testing.T) {
	index := append([]byte("DIRC\x00\x00\x00\x04\x00\x00\x4e\x20"), make([]byte, 63)...)
	index = append(append(index, bytes.Repeat([]byte("a"), 1<<20)...), make([]byte, 20_000*64)...) // each name repeats the first
	_, err := gitrepo.DecodeIndex(index, gitrepo.SHA1, nil)
	WantError(t, err, "past the limit")

	var config []byte
	for i := range gitrepo.MaxKeys {
		config = fmt.Appendf(config, "[a \"%d\"]\n", i)
	}
	_, err = gitrepo.ScrubConfig(append(config, "[b]\n"...))
	WantError(t, err, "past the limit")
}

func FuzzIndex(f *testing.F) {
	NeedPrograms(f, "git")
	dir := Dir(f)
	for _, version := range []string{"2", "4"} {
		Shell(f, dir, `git init -q; mkdir -p d; touch d/a d/ab c; git add d; git write-tree; git add -N c; git update-index --index-version $1`, version)
		content, err := os.ReadFile(dir + "/.git/index")
		Check(f, err)
		index, err := gitrepo.DecodeIndex(content, gitrepo.SHA1, nil)
		Check(f, err)
		Equal(f, len(index.Entries), 3)
		f.Add(content)
	}
	f.Fuzz(func(t *testing.T, content []byte) {
		itself := func(string) ([]byte, error) { return content, nil }
		if index, err := gitrepo.DecodeIndex(content, gitrepo.SHA1, itself); err == nil && len(index.Entries) > len(content)/62 {
			t.Fatalf("%d bytes hold %d entries", len(content), len(index.Entries))
		}
	})
}

package suite

import (
	"bytes"
	"context"
	"errors"
	"io/fs"
	"strings"
	"time"

	"understudy/executor"
	. "understudy/internal/dev/testkit"
	"understudy/policy"
)

func exitCodesAndStreams(r *rig) {
	r.start(Tree{"sub/data": "x"})
	input := strings.Repeat("\x00\xff line\n", 300_000)
	var stdout, stderr bytes.Buffer
	exit, err := r.box.Run(r.Context(), executor.Command{
		Argv: []string{"sh", "-c", `cat; pwd >&2; exit 7`}, Dir: r.root + "/sub",
		Stdin: strings.NewReader(input), Stdout: &stdout, Stderr: &stderr,
	})
	Check(r, err)
	if exit.Code != 7 || exit.Limit != "" || stdout.String() != input || stderr.String() != r.root+"/sub\n" {
		r.Fatalf("got %+v, %d bytes of output, and %q", exit, stdout.Len(), stderr.String())
	}
	for program, want := range map[string]int{"no-such-program": 127, "./sub/data": 126, "true": 0} {
		exit, err := r.box.Run(r.Context(), executor.Command{Argv: []string{program}, Dir: r.root, Stdin: strings.NewReader(input)})
		Check(r, err)
		Equal(r, exit.Code, want)
	}
	code, _ := r.try(`kill -TERM $$`)
	Equal(r, code, 128+15)
}

func timeoutEndsEverything(r *rig) {
	r.start(nil)
	exit, err := r.box.Run(r.Context(), executor.Command{
		Argv: []string{"sh", "-c", `trap '' TERM; setsid sleep 600 & sleep 600`}, Dir: r.root, Timeout: 200 * time.Millisecond,
	})
	Check(r, err)
	Equal(r, exit.Limit, policy.LimitTime)
	r.sh(`setsid sleep 600 &`) // nor does a command that exits leave anything
	Equal(r, r.sh(`set -- /proc/[0-9]*; echo $#`), "2\n")
}

type cancelOnWrite struct{ cancel func() }

func (c cancelOnWrite) Write(p []byte) (int, error) {
	c.cancel()
	return len(p), nil
}

func cancelKeepsWrites(r *rig) {
	r.start(nil)
	ctx, cancel := context.WithCancel(r.Context())
	defer cancel()
	_, err := r.box.Run(ctx, executor.Command{Argv: []string{"sh", "-c", `echo half > f; echo go; sleep 600`}, Dir: r.root, Stdout: cancelOnWrite{cancel}})
	Equal(r, errors.Is(err, context.Canceled), true)
	_, err = r.box.Stat(r.Context(), r.root)
	Equal(r, errors.Is(err, executor.ErrLost), true)
	Equal(r, written(r.diff()), Tree{"f": "half\n"})
}

func guestSurvivesSignals(r *rig) {
	r.start(nil)
	r.sh(`for n in $(seq 1 31); do kill -$n 1; done`)
	r.refused(`cat /proc/1/environ`)
	r.refused(`echo forged > /proc/1/fd/1`)
	const ignored = `echo $((0x$(sed -n 's/SigIgn:\t//p' /proc/self/status) & 0x7fffffff & ~$1))`
	Equal(r, r.sh(ignored, strings.TrimSpace(Shell(r, r.root, ignored, "0"))), "0\n") // none but those that the host ignores
}

func fileAccess(r *rig) {
	r.start(Tree{"dir/a": "one", "dir/deep/b": Executable + "two", "link": Link + "dir", "old": Executable + "x"})
	ctx, at := r.Context(), func(name string) string { return r.root + "/" + name }
	info, err := r.box.Stat(ctx, at("link/new/file"))
	Check(r, err)
	Equal(r, info, executor.FileInfo{Path: at("dir/new/file"), Target: at("dir/new/file")})
	info, err = r.box.Stat(ctx, at("link"))
	Check(r, err)
	Equal(r, info, executor.FileInfo{Type: executor.Symlink, Path: at("link"), Target: at("dir"), Link: "dir"})
	entries, err := r.box.ReadDir(ctx, at("dir"))
	Check(r, err)
	Equal(r, entries, []executor.DirEntry{{Name: "a", Type: executor.File}, {Name: "deep", Type: executor.Dir}})

	_, err = r.box.ReadFile(ctx, at("dir/a"), 2)
	WantError(r, err, "past the limit of 2")
	_, err = r.box.ReadFile(ctx, at("none"), 10)
	Equal(r, errors.Is(err, fs.ErrNotExist), true)
	r.sh(`mkfifo /tmp/pipe`)
	_, err = r.box.ReadFile(ctx, "/tmp/pipe", 10)
	WantError(r, err, "not a regular file")
	big := strings.Repeat("x", 2<<20)
	WantError(r, r.box.Put(ctx, at("dir"), executor.File, 0, strings.NewReader(big)), "is a folder")
	WantError(r, r.box.Move(ctx, at("dir"), at("dir/deep/in")), "into itself")
	WantError(r, r.box.Move(ctx, at("dir"), at("old")), "already exists")

	Check(r, r.box.Put(ctx, at("old"), executor.File, 0, strings.NewReader("new")))
	Check(r, r.box.Put(ctx, at("n/\xff"), executor.Symlink, 0, strings.NewReader("../old")))
	content, err := r.box.ReadFile(ctx, at("n/\xff"), 10)
	Check(r, err)
	Equal(r, string(content), "new")
	Check(r, r.box.Move(ctx, at("dir"), at("to/dir")))
	Check(r, r.box.Remove(ctx, at("link")))
	Equal(r, written(r.diff()), Tree{
		"old": Executable + "new", "n": Folder, "n/\xff": Link + "../old", "link": gone,
		"dir": gone, "dir/a": gone, "dir/deep": gone, "dir/deep/b": gone,
		"to": Folder, "to/dir": Folder, "to/dir/a": "one", "to/dir/deep": Folder, "to/dir/deep/b": Executable + "two",
	})
}

func searching(r *rig) {
	r.start(Tree{
		".gitignore": "out/\n", "a.go": "x\r\nneedle\r\n", "b.txt": "needle", "out/c.go": "needle",
		".env": "needle", "bin.go": "needle\x00", "link.go": Link + "a.go",
	})
	r.sh(`mkdir new; echo 'a needle' > new/d.go`)
	query := executor.Query{Root: r.root, Roots: []string{r.root}, Path: r.root, Pattern: "needle$", Glob: "*.go", AnyDepth: true, Max: 10}
	found, err := r.box.Search(r.Context(), query)
	Check(r, err)
	Equal(r, found, executor.Found{Total: 2, Files: 2, Matches: []executor.Match{
		{Path: r.root + "/a.go", Line: 2, Text: "needle"}, {Path: r.root + "/new/d.go", Line: 1, Text: "a needle"},
	}})
	query.Glob, query.Max = "", 2
	found, err = r.box.Search(r.Context(), query)
	Check(r, err)
	Equal(r, found.More && found.Matches[1].Path == r.root+"/b.txt", true)
}

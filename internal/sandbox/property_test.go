package sandbox_test

import (
	"bytes"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"pgregory.net/rapid"

	"understudy/executor/engine/enginetest"
	"understudy/internal/change"
	. "understudy/internal/dev/testkit"
	"understudy/internal/project/check"
	"understudy/internal/sandbox"
	"understudy/internal/sandbox/sandboxtest"
	"understudy/policy"
)

var names = rapid.OneOf(
	rapid.SampledFrom([]string{"a", "b", "c"}),
	rapid.SampledFrom([]string{
		"a b", " a", "a ", "-rf", "a,b:c", `back\slash`, `"quoted"`, "new\nline", "tab\t", "\x1b[31m", "naïve 文件", "\xff\xfe",
		"a b b", "...", ".wh.a", "$(x)*?[", "lowerdir=x", "%s", "a.b", "a-", "a0", strings.Repeat("n", 255),
	}),
	rapid.Map(rapid.SliceOfN(rapid.ByteRange(1, 255), 1, 6), func(b []byte) string {
		return "_" + string(bytes.ReplaceAll(b, []byte("/"), []byte("|")))
	}),
)

var contents = rapid.OneOf(
	rapid.Map(rapid.SliceOfN(rapid.SampledFrom([]string{"x\n", "y\n", "z\r\n", "\n", "-- a\n", "\\ No newline\n", "é", "caf\xe9\n"}), 0, 30),
		func(lines []string) string { return strings.Join(lines, "") }),
	rapid.Map(rapid.SliceOfN(rapid.Byte(), 0, 120), func(b []byte) string { return string(b) }),
)

// edits are scripts that take a path, and a second path or a file of content.
var edits = []string{
	`rm -rf "$1"; cat "$3" > "$1"`,
	`if [ -f "$1" ] && [ ! -L "$1" ]; then cat "$3" >> "$1"; fi`,
	`if [ -f "$1" ] && [ ! -L "$1" ]; then sed -i '2d;9s/^/w/' "$1"; fi`,
	`if [ -f "$1" ] && [ ! -L "$1" ]; then if [ -x "$1" ]; then chmod -x "$1"; else chmod +x "$1"; fi; fi`,
	`rm -rf "$1"`,
	`rm -rf "$1"; mkdir "$1"`,
	`rm -rf "$1"; ln -s "$2" "$1"`,
	`touch -ch "$1"`,
	`mv -T "$1" "$2" || true`,
	`[ -e "$2" ] || [ -L "$2" ] || case "$2" in "$1"/*) ;; *) cp -PRT "$1" "$2" || true;; esac`,
}

// drawPath returns a path in tree, or a new one whose folder is real.
func drawPath(t *rapid.T, tree Tree) string {
	paths, folders := []string{}, []string{"."}
	for _, path := range slices.Sorted(maps.Keys(tree)) {
		if paths = append(paths, path); tree[path] == Folder {
			folders = append(folders, path)
		}
		for dir := filepath.Dir(path); dir != "."; dir = filepath.Dir(dir) {
			paths, folders = append(paths, dir), append(folders, dir)
		}
	}
	if len(paths) > 0 && rapid.IntRange(0, 2).Draw(t, "existing") > 0 {
		return "./" + rapid.SampledFrom(paths).Draw(t, "path")
	}
	return "./" + filepath.Join(rapid.SampledFrom(folders).Draw(t, "folder"), names.Draw(t, "name"))
}

func drawTree(t *rapid.T) Tree {
	tree := Tree{}
	for range rapid.IntRange(0, 12).Draw(t, "entries") {
		path := filepath.Join(rapid.SliceOfN(names, 1, 3).Draw(t, "path")...)
		if slices.ContainsFunc(slices.Collect(maps.Keys(tree)), func(other string) bool {
			return strings.HasPrefix(other+"/", path+"/") || strings.HasPrefix(path, other+"/")
		}) {
			continue
		}
		content := contents.Draw(t, "content")
		tree[path] = rapid.SampledFrom([]string{content, content, Executable + content, Link + "a", Link + "../nowhere\n", Folder}).Draw(t, "entry")
	}
	return tree
}

func withoutFolders(tree Tree) Tree {
	maps.DeleteFunc(tree, func(_, value string) bool { return value == Folder })
	return tree
}

// TestSlowRandomEdits makes the same edits in a container and natively, on each back
// end and by each staging. Pass -rapid.seed and -rapid.checks for a longer search.
func TestSlowRandomEdits(t *testing.T) {
	NeedPrograms(t, "git")
	for _, c := range []struct {
		name, sandbox, checks string
		engine                func(testing.TB)
	}{
		{"embedded overlay", "{backend: embedded, staging: overlay}", "40", NeedContainers},
		{"embedded copy", "{backend: embedded, staging: copy}", "40", NeedContainers},
		{"docker overlay", "{backend: docker, staging: overlay, prestart: 0}", "12", enginetest.Near},
		{"docker copy", "{backend: docker, staging: copy, prestart: 0}", "12", enginetest.Near},
		{"docker remote", "{image: '" + enginetest.Image() + "', prestart: 0}", "12", enginetest.Far},
	} {
		t.Run(c.name, func(t *testing.T) {
			c.engine(t)
			Seeded(t, c.checks)
			randomEdits(t, sandboxtest.New(t, "sandbox: "+c.sandbox, nil))
		})
	}
}

func randomEdits(t *testing.T, p *sandboxtest.Project) {
	ctx := t.Context()
	rapid.Check(t, func(t *rapid.T) {
		dir, err := os.MkdirTemp(p.Root, "")
		Check(t, err)
		defer os.RemoveAll(dir)
		start := drawTree(t)
		root, native, patched := filepath.Join(dir, "r", names.Draw(t, "root")), dir+"/native", dir+"/patched"
		for _, copy := range []string{root, native, patched} {
			Check(t, os.MkdirAll(copy, 0o755))
		}
		start.Write(t, root)
		start.Write(t, native)
		withoutFolders(maps.Clone(start)).Write(t, patched) // a patch cannot remove an empty folder that is in its way

		scope := Scope(t, root)
		session, err := p.Sandbox.Open(ctx, scope, "")
		Check(t, err)
		defer session.End()
		for range rapid.IntRange(1, 10).Draw(t, "edits") {
			tree, content := ReadTree(t, native), contents.Draw(t, "content")
			script, path, other := rapid.SampledFrom(edits).Draw(t, "edit"), drawPath(t, tree), drawPath(t, tree)
			Check(t, os.WriteFile(dir+"/content", []byte(content), 0o644))
			Shell(t, native, script, path, other, dir+"/content")
			ran, err := session.Exec(ctx, sandbox.Command{
				Argv: []string{"sh", "-ec", script, "sh", path, other, "-"}, Stdin: strings.NewReader(content), By: policy.Person(),
			})
			if err != nil || ran.ExitCode != 0 {
				t.Fatalf("in the container: %v %+v", err, ran)
			}
		}
		receipt, err := session.Stage(ctx, change.Origin{})
		Check(t, err)
		want := ReadTree(t, native)
		WantTree(t, root, start)
		Equal(t, receipt.LeftOut, nil)
		if receipt.Change == nil {
			Equal(t, start, want)
			return
		}

		// A check sees just what a commit would write.
		verdict, err := check.New(p.Sandbox, p.Changes).Verify(ctx, scope, receipt.ChangeID, check.Spec{Command: sh(listing)})
		Check(t, err)
		Equal(t, verdict.Stdout, Shell(t, native, listing))
		Equal(t, len(verdict.Rewrote), 0)

		var patch bytes.Buffer
		Check(t, p.Changes.WritePatch(ctx, &patch, receipt.Change.Ops, change.Encoding(rapid.Bool().Draw(t, "UTF-8 only"))))
		Check(t, os.WriteFile(dir+"/patch", patch.Bytes(), 0o644))
		t.Logf("patch:\n%s", patch.String())
		Shell(t, patched, `[ ! -s ../patch ] || git apply ../patch`)
		Equal(t, withoutFolders(ReadTree(t, patched)), withoutFolders(maps.Clone(want)))

		committed, err := p.Changes.Commit(ctx, scope, change.CommitRequest{ID: receipt.ChangeID, Path: root, AllowProtected: true})
		Check(t, err)
		WantTree(t, root, want)
		undone, err := p.Changes.Undo(ctx, scope, committed.CommitID, false)
		Check(t, err)
		WantTree(t, root, start)
		_, err = p.Changes.Undo(ctx, scope, undone.UndoCommitID, false)
		Check(t, err)
		WantTree(t, root, want)
	})
}

const listing = `export LC_ALL=C
	{ find . -printf '%p %y %l\0'; find . -type f -perm -100 -print0; find . -type f -exec sha256sum -z {} +; } | sort -z | sha256sum`

package history

import (
	"errors"
	"fmt"
	"io"
	"io/fs"
	"maps"
	"os"
	"path"
	"path/filepath"
	"slices"
	"strings"

	"understudy/internal/sys/bounded"
	"understudy/internal/sys/gitrepo"
	"understudy/internal/sys/inode"
	"understudy/internal/sys/nolink"
)

// copied lists what a container gets of a git folder, besides the index and the objects. Anything else
// may hold a denied file or a key: rerere, the patch of a rebase, a message with its diff, git-crypt.
var copied = []string{
	"HEAD", "ORIG_HEAD", "FETCH_HEAD", "MERGE_HEAD", "MERGE_MODE", "CHERRY_PICK_HEAD", "REVERT_HEAD", "REBASE_HEAD",
	"commondir", "gitdir", "shallow", "config", "config.worktree",
	"info/exclude", "info/attributes", "info/grafts", "info/sparse-checkout", "hooks",
	"refs", "packed-refs", "reftable", "logs/HEAD", "logs/refs/heads", "logs/refs/stash", // loose refs first: git packs one before it removes it
}

// maxFileBytes is room for millions of refs.
const maxFileBytes = 256 << 20

// file is one entry of a git folder, by its path in that.
type file struct {
	name    string
	mode    fs.FileMode
	content []byte // or a link's target
}

// gitDir is a git folder as it was read.
type gitDir struct {
	repo  gitrepo.Repo
	rules Rules // nil unless they count
	owner fs.FileInfo
	files []file
	index *gitrepo.Index
	skip  map[string]bool // the paths that git is not to look for
}

func readGitDir(top string, f Folder, withheld func(path string) bool) (_ *gitDir, err error) {
	d := &gitDir{repo: f.Repo, rules: f.Rules}
	root, err := nolink.Open(top, f.GitDir)
	if err != nil {
		return nil, err
	}
	defer root.Close()
	if d.owner, err = root.Stat("."); err != nil {
		return nil, err
	}
	for _, name := range copied {
		if err := d.read(root, name, withheld); err != nil && !errors.Is(err, fs.ErrNotExist) {
			return nil, err
		}
	}
	d.index, err = f.Index()
	return d, err
}

func (d *gitDir) read(root *os.Root, name string, withheld func(string) bool) error {
	isSample := strings.HasPrefix(name, "hooks/") && strings.HasSuffix(name, ".sample")
	if isSample || strings.HasSuffix(name, ".lock") || withheld(filepath.Join(d.repo.GitDir, name)) {
		return nil
	}
	info, err := root.Lstat(name)
	if err != nil {
		if parent, _ := root.Lstat(path.Dir(name)); parent == nil || !parent.IsDir() { // a link that leads out
			return nil
		}
		return err
	}
	f := file{name: name, mode: info.Mode()}
	switch {
	case info.IsDir():
		d.files = append(d.files, f)
		return d.readFolder(root, name, withheld)
	case info.Mode()&fs.ModeSymlink != 0:
		target, err := root.Readlink(name)
		if err != nil {
			return err
		}
		f.content = []byte(target)
	case info.Mode().IsRegular():
		if f.content, err = readScrubbed(root, name); err != nil {
			return err
		}
	default:
		return nil
	}
	d.files = append(d.files, f)
	return nil
}

func (d *gitDir) readFolder(root *os.Root, name string, withheld func(string) bool) error {
	entries, err := fs.ReadDir(root.FS(), name)
	if err != nil {
		return err
	}
	for _, e := range entries {
		if err := d.read(root, name+"/"+e.Name(), withheld); err != nil && !errors.Is(err, fs.ErrNotExist) {
			return err
		}
	}
	return nil
}

func readScrubbed(root *os.Root, name string) ([]byte, error) {
	f, err := root.Open(name)
	if err != nil {
		return nil, err
	}
	defer f.Close()
	isConfig, limit := strings.HasPrefix(name, "config"), int64(maxFileBytes)
	if isConfig {
		limit = gitrepo.MaxTextBytes
	}
	content, err := io.ReadAll(bounded.Reader(f, f.Name(), limit))
	switch {
	case err != nil:
		return nil, err
	case isConfig:
		return gitrepo.ScrubConfig(content)
	case name == "FETCH_HEAD" || strings.HasPrefix(name, "logs/"):
		return gitrepo.ScrubURLs(content), nil
	}
	return content, nil
}

// sparseSettings keep a checkout or a reset from bringing a hidden file's stand-in into the work tree.
const sparseSettings = "[core]\n\tsparseCheckout = true\n\tsparseCheckoutCone = false\n[sparse]\n\texpectFilesOutsideOfPatterns = true\n"

// maxExclusions bounds the time of a checkout, which tries each on every file.
const maxExclusions = 1000

var patternEscaper = strings.NewReplacer(`\`, `\\`, "*", `\*`, "?", `\?`, "[", `\[`, " ", `\ `, "\n", "?", "\r", "?")

// exclude has git take the hidden paths for ones that a sparse checkout leaves out.
func (d *gitDir) exclude(hidden map[string]bool, common *gitDir) {
	d.skip = maps.Clone(hidden)
	maps.DeleteFunc(d.skip, func(_ string, isHidden bool) bool { return !isHidden })
	if len(d.skip) == 0 || d.repo.Top == d.repo.GitDir {
		return
	}
	patterns := d.file("info/sparse-checkout")
	if !d.repo.IsSparse() || len(patterns.content) == 0 {
		patterns.content = []byte("/*")
	}
	tracked, former := []string{}, []string{}
	for _, name := range slices.Sorted(maps.Keys(d.skip)) {
		if d.index.Has(name) {
			tracked = append(tracked, name)
		} else {
			former = append(former, name)
		}
	}
	for _, name := range append(tracked, former...)[:min(len(d.skip), maxExclusions)] {
		patterns.content = fmt.Appendf(patterns.content, "\n!/%s", patternEscaper.Replace(name))
	}
	patterns.content = append(patterns.content, '\n')
	common.file("config").addSparseSettings()
	d.file("config.worktree").addSparseSettings()
}

func (f *file) addSparseSettings() {
	if !strings.HasSuffix(string(f.content), sparseSettings) {
		f.content = append(f.content, sparseSettings...)
	}
}

// file returns the regular file of that name, which it adds if there is none. That is good until the next call.
func (d *gitDir) file(name string) *file {
	i := slices.IndexFunc(d.files, func(f file) bool { return f.name == name })
	if i < 0 {
		i, d.files = len(d.files), append(d.files, file{name: name, mode: 0o644})
	} else if !d.files[i].mode.IsRegular() {
		d.files[i] = file{name: name, mode: 0o644}
	}
	return &d.files[i]
}

// describe writes all that write depends on, but for the times and inodes in the index.
// Git only reads a file again where those are out of date, and an editor has them renewed all the time.
func (d *gitDir) describe(w io.Writer) {
	fmt.Fprintf(w, "%q %v %d\n", d.repo.GitDir, d.owner.Mode(), inode.Of(d.owner).UID)
	for _, f := range d.files {
		fmt.Fprintf(w, "%q %v %d %s", f.name, f.mode, len(f.content), f.content)
	}
	for _, e := range d.index.Entries {
		fmt.Fprintln(w, e.Name, "\x00", string(e.ID), uint32(e.Mode()), e.Flags(), d.skip[e.Name])
	}
}

// write puts the folder in a layer.
func (d *gitDir) write(to *layerWriter) error {
	if err := to.folder(filepath.Join(d.repo.GitDir, "info"), d.owner); err != nil {
		return err
	}
	for _, f := range d.files {
		if err := to.file(filepath.Join(d.repo.GitDir, f.name), f.mode, f.content, d.owner); err != nil {
			return err
		}
	}
	if len(d.index.Entries) == 0 {
		return nil
	}
	index := filepath.Join(d.repo.GitDir, "index")
	if err := to.file(index, 0o644, d.index.Encode(func(name string) bool { return d.skip[name] }), d.owner); err != nil {
		return err
	}
	return os.Chtimes(to.path(index), d.index.Written, d.index.Written)
}

// stamp writes what tells an edit in place of a file that is copied, or of the index. Git's own edits show in the folders' times.
func stamp(w io.Writer, gitDir string) {
	hooks, _ := os.ReadDir(filepath.Join(gitDir, "hooks"))
	names := []string{"index", "HEAD", "FETCH_HEAD", "config", "config.worktree", "packed-refs", "info/exclude", "info/attributes",
		"info/sparse-checkout", "objects/info/alternates"}
	for _, hook := range hooks {
		if !strings.HasSuffix(hook.Name(), ".sample") {
			names = append(names, "hooks/"+hook.Name())
		}
	}
	for _, name := range names {
		if info, err := os.Lstat(filepath.Join(gitDir, name)); err == nil {
			fmt.Fprintln(w, name, inode.Of(info).Ino, inode.Of(info).Changed.UnixNano(), info.Size())
		}
	}
}

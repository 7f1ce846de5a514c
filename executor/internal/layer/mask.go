package layer

import (
	"errors"
	"io/fs"
	"maps"
	"os"
	"path/filepath"
	"slices"

	"understudy/internal/sys/gitrepo"
	"understudy/internal/sys/inode"
	"understudy/internal/text/lazy"
	"understudy/policy"
)

// Mask says how a container's view of a folder differs from the host's.
// Its paths are absolute.
type Mask struct {
	Hide    []string
	Replace map[string][]byte
	// At the paths of Blank, which may be the folder's own, the container has only what Layers has.
	Blank  []string
	Layers []string
	// Shared lists the files and folders that the user may write though they have another owner or group, with their
	// versions. An overlay could not copy those up, so the mask has copies that are the user's own.
	Shared Versions
	// Elsewhere lists the secrets that links lead to, outside the folders that were scanned with this one.
	Elsewhere []string

	unreadable []string // those that are hidden for that reason
}

type fileID struct{ dev, ino uint64 }

type pathSet map[string]bool

func setOf(lists ...[]string) pathSet {
	set := pathSet{}
	for _, path := range slices.Concat(lists...) {
		set[path] = true
	}
	return set
}

// covers reports whether the set has a path, or a folder above it.
func (s pathSet) covers(path string) bool {
	for ; len(s) > 0 && !s[path]; path = filepath.Dir(path) {
		if path == filepath.Dir(path) {
			return false
		}
	}
	return len(s) > 0
}

// masker masks trees that are shown together, since a link in one may lead to another.
type masker struct {
	secret pathSet
	linked map[fileID]bool // the secret files that have other names too
	tree   *Tree
}

func buildMasks(trees []*Tree) {
	m := &masker{secret: pathSet{}, linked: map[fileID]bool{}}
	var aliases []alias
	for _, t := range trees {
		m.findSecrets(t)
		aliases = append(aliases, t.findAliases()...)
	}
	byAlias := m.followAliases(aliases, trees)
	inodes := map[fileID]bool{}
	for path := range m.secret {
		if info, err := os.Lstat(path); err == nil && info.Mode().IsRegular() {
			st := inode.Of(info)
			inodes[fileID{st.Dev, st.Ino}] = true
			if st.Links > 1 {
				m.linked[fileID{st.Dev, st.Ino}] = true
			}
		}
	}
	for _, t := range trees {
		m.tree, t.aliases, t.secrets = t, aliases, inodes
		t.Mask.Replace = map[string][]byte{}
		m.add(t.Root, t.top)
		t.Mask = t.Mask.With(byAlias[t])
		t.listShared()
	}
}

func (m *masker) findSecrets(t *Tree) {
	t.top.eachMarked(t.Root, func(dir string, f *folder) {
		if f.ofGit {
			return
		}
		for _, s := range f.suspects {
			if s.class.Hides(dir + sep + s.name) {
				m.secret[dir+sep+s.name] = true
			}
		}
		if f.vetted != nil {
			for _, name := range f.vetted.secrets {
				m.secret[dir+sep+name] = true
			}
		}
	})
}

func (m *masker) followAliases(aliases []alias, trees []*Tree) map[*Tree][]string {
	byTree := map[*Tree][]string{}
	for _, a := range aliases {
		i := slices.IndexFunc(trees, func(t *Tree) bool { return policy.Within(t.Root, a.real) })
		if i < 0 {
			trees[0].Mask.Elsewhere = append(trees[0].Mask.Elsewhere, hiddenBy(a, nil)...)
			continue
		}
		for _, path := range hiddenBy(a, trees[i]) {
			m.secret[path] = true
			byTree[trees[i]] = append(byTree[trees[i]], path)
		}
	}
	return byTree
}

// add masks what f holds, and reports whether anything in it stays visible.
func (m *masker) add(path string, f *folder) (visible bool) {
	if f.ofGit {
		m.blank(path, f)
		return f.secrecy != policy.Secret
	}
	mask := &m.tree.Mask
	before := len(mask.Hide)
	for i, name := range f.names {
		if m.isSecret(path, f, i) {
			mask.Hide = append(mask.Hide, path+sep+name)
		}
	}
	if f.gitDir {
		m.scrubGit(path, f)
	}
	m.scrubNpm(path, f)
	visible = len(mask.Hide)-before+len(f.dirs) < len(f.names)
	for i, sub := range f.subs {
		if m.addFolder(path+sep+f.dirs[i], sub) {
			visible = true
		}
	}
	return visible
}

func (m *masker) isSecret(dir string, f *folder, i int) bool {
	if len(m.linked) > 0 && m.linked[fileID{f.dev, f.readInodes(dir)[i]}] {
		return true
	}
	mayBe := len(f.suspects) > 0 || f.vetted != nil && len(f.vetted.secrets) > 0
	return mayBe && f.sub(f.names[i]) == nil && m.secret[dir+sep+f.names[i]]
}

func (m *masker) addFolder(path string, f *folder) (visible bool) {
	mask := &m.tree.Mask
	switch {
	case f.unreadable: // what cannot be listed may still be opened by name
		mask.hideUnreadable(path)
	case f.private && m.tree.programs:
		mask.Hide = append(mask.Hide, path)
	case !f.marked && len(m.linked) == 0:
		return true
	default:
		hidden, blank, gitDirs := len(mask.Hide), len(mask.Blank), len(m.tree.gitDirs)
		isEmptyPackage := f.secrecy == policy.Mixed && len(f.names) == 0
		if m.add(path, f) || f.secrecy < policy.Mixed || isEmptyPackage {
			return true
		}
		mask.Hide, mask.Blank, m.tree.gitDirs = append(mask.Hide[:hidden], path), mask.Blank[:blank], m.tree.gitDirs[:gitDirs]
	}
	return false
}

func (m *Mask) hideUnreadable(path string) {
	m.Hide, m.unreadable = append(m.Hide, path), append(m.unreadable, path)
}

// blank takes away a folder of git's, for which a copy will stand, but not a work tree that lies in it.
func (m *masker) blank(path string, f *folder) {
	mask := &m.tree.Mask
	if f.gitDir {
		m.tree.gitDirs = append(m.tree.gitDirs, path)
	}
	if !slices.ContainsFunc(f.subs, func(sub *folder) bool { return sub.has(".git") }) {
		mask.Blank = append(mask.Blank, path)
		return
	}
	for _, name := range f.names {
		if sub := f.sub(name); sub.has(".git") {
			m.addFolder(path+sep+name, sub)
		} else {
			mask.Blank = append(mask.Blank, path+sep+name)
		}
	}
}

// scrubGit is for a repository that is shown as it is, such as one among test data.
func (m *masker) scrubGit(gitDir string, f *folder) {
	mask := &m.tree.Mask
	for _, name := range []string{"config", "config.worktree"} {
		path := gitDir + sep + name
		if !f.has(name) || f.sub(name) != nil || slices.Contains(mask.Hide, path) {
			continue
		}
		content, err := gitrepo.ReadFileIn(m.tree.Root, path)
		if err == nil {
			content, err = gitrepo.ScrubConfig(content)
		}
		if err != nil {
			mask.hideUnreadable(path)
		} else {
			mask.Replace[path] = content
		}
	}
}

// npmSettings are a project's files that builds need, and that may hold a token too.
var npmSettings = []string{".npmrc", ".yarnrc", ".yarnrc.yml"}

// npmSecret matches a line with a credential, unless that only names a variable.
var npmSecret = lazy.Compile(`(?im)^.*((_auth|_authToken|_password|npmAuthToken|npmAuthIdent)"?\s*[=: ][ \t"']*[^$\s"'=:]|://[^/\s$]+@).*$`)

func (m *masker) scrubNpm(dir string, f *folder) {
	mask := &m.tree.Mask
	for _, name := range npmSettings {
		path := dir + sep + name
		if !f.has(name) || slices.Contains(mask.Hide, path) {
			continue
		}
		real := policy.RealPath(path) // a link's target has the token too
		if !policy.Within(m.tree.Root, real) {
			if mayHoldNpmToken(real) {
				mask.Elsewhere = append(mask.Elsewhere, real)
			}
			continue
		}
		content, err := readNpmSettings(m.tree.Root, real)
		if err != nil {
			mask.hideUnreadable(real)
		} else if npmSecret.Match(content) {
			mask.Replace[real] = npmSecret.ReplaceAll(content, nil)
		}
	}
}

func mayHoldNpmToken(real string) bool {
	content, err := readNpmSettings(filepath.Dir(real), real)
	return err != nil || npmSecret.Match(content)
}

// readNpmSettings follows no link below top, and gives nothing for what is no file.
func readNpmSettings(top, real string) ([]byte, error) {
	content, err := gitrepo.ReadFileIn(top, real)
	if errors.Is(err, gitrepo.ErrNotRegular) || errors.Is(err, fs.ErrNotExist) {
		return nil, nil
	}
	return content, err
}

func (c *contents) readInodes(path string) []uint64 {
	c.inodesOnce.Do(func() {
		c.inodes = make([]uint64, len(c.names))
		for i, name := range c.names {
			if info, err := os.Lstat(path + sep + name); err == nil {
				c.inodes[i] = inode.Of(info).Ino
			}
		}
	})
	return c.inodes
}

// With returns a mask that hides more paths. Nothing stays in it that lies in a folder which it hides.
func (m Mask) With(hide []string) Mask {
	if len(m.Hide)+len(hide) == 0 {
		return m
	}
	all, blank := setOf(m.Hide, hide), setOf(m.Blank)
	m.Hide = slices.DeleteFunc(slices.Sorted(maps.Keys(all)), func(path string) bool { return all.covers(filepath.Dir(path)) || blank.covers(filepath.Dir(path)) })
	m.Blank = slices.DeleteFunc(slices.Clone(m.Blank), all.covers)
	m.Replace = maps.Clone(m.Replace)
	maps.DeleteFunc(m.Replace, func(path string, _ []byte) bool { return all.covers(path) })
	return m
}

package layer

import (
	"cmp"
	"io"
	"path/filepath"
	"slices"
	"strings"

	"understudy/executor"
	"understudy/executor/internal/history"
	"understudy/internal/sys/gitrepo"
	"understudy/internal/text"
	"understudy/policy"
)

// Why a path is left out of a diff.
const (
	reasonGit        = "git's own files"
	reasonDenied     = "denied by deny_globs"
	reasonIgnored    = executor.Ignored
	reasonSetup      = "the output of sandbox.setup"
	reasonCache      = "a tool's cache"
	reasonSpecial    = "a device, pipe or socket"
	reasonLarge      = "larger than limits.max_read_bytes"
	reasonTotal      = "past sandbox.disk, with the other files"
	reasonLong       = "a path too long to open"
	reasonCase       = "a name that differs from another only in letter case, which this disk ignores"
	reasonOnly       = "outside write_globs"
	reasonBeyond     = "outside the roots, in the repository around them"
	reasonMoved      = "the deletion of a file that was moved to where nothing is staged"
	reasonStays      = "a denied file, which stays where it is though its folder was moved or removed"
	reasonUnfiltered = "a stand-in for a file that needs a filter of git, such as LFS or git-crypt"
	reasonMode       = "a change of permissions other than a file's executable bit"
	reasonStranded   = "commits or a stash that were made in the container, are not checked out, and are lost"
)

const (
	maxPath = 4096 // Linux's
)

// filter decides what a diff leaves out, and keeps count of it.
type filter struct {
	keep      map[string]bool // written on purpose, and the folders above
	roots     []string        // as in executor.DiffOptions
	tree      *Tree
	masked    map[string]bool
	installed map[string]bool
	spare     pathSet // whose deletion is left out
	leftOut   []executor.LeftOut
	omitted   map[string]string // the reason for each path
}

func newFilter(keep []string, spare pathSet) *filter {
	f := &filter{keep: map[string]bool{}, spare: spare, omitted: map[string]string{}}
	for _, path := range keep {
		for ; !f.keep[path]; path = filepath.Dir(path) {
			f.keep[path] = true
		}
	}
	return f
}

// enterTree turns to the next tree, and returns the rules at its top.
func (f *filter) enterTree(w Written) rules {
	t := w.Tree
	f.tree, f.masked, f.installed = t, map[string]bool{}, map[string]bool{}
	for _, in := range w.Installed {
		for _, output := range in.Outputs {
			f.installed[w.onHost(string(output.Path))] = true
		}
	}
	for _, path := range t.Mask.Hide {
		f.masked[w.onHost(path)] = true
	}
	for path := range t.Mask.Replace {
		f.masked[w.onHost(path)] = true
	}
	// A root that an outer repository ignores whole is no part of it.
	if repo, ok := gitrepo.Find(t.Root); ok {
		if ignore := repo.IgnoreAbove(t.Root); !ignore.All() {
			return rules{repo: &repo, ignore: ignore}
		}
	}
	return rules{}
}

func (f *filter) omits(p place, path string, old, now side, maxBytes int64) bool {
	name := filepath.Base(path)
	isDir := now.typ == executor.Dir || now.typ == executor.Absent && old.typ == executor.Dir
	// A denied folder that is not masked holds an exception.
	passedThrough := old.typ == executor.Dir && isDir && !f.masked[path]
	generated := func() bool { return !f.keep[path] && !f.tracked(p, path, name) }
	var reason string
	switch sub := p.start.sub(name); {
	case f.masked[path] && now.typ == executor.Absent && p.upper == nil:
		reason = reasonStays
	case f.masked[path] && now.typ == executor.Absent:
		return true // the container never saw it
	case f.masked[path], !passedThrough && f.tree.scope.DeniedAs(path, isDir):
		reason = reasonDenied
	case strings.EqualFold(name, ".git"), sub != nil && (sub.gitDir || sub.ofGit), p.start != nil && p.start.ofGit && !sub.has(".git"):
		reason = reasonGit
	case f.spare[path]:
		reason = reasonMoved
	case f.installed[path]:
		reason = reasonSetup
	case len(path) >= maxPath:
		reason = reasonLong
	case policy.IsCache(path) && generated():
		reason = reasonCache
	case p.rules.ignore.Match(path, isDir) && generated():
		reason = reasonIgnored
	case isDir && p.start.isCargoTarget(name) && generated():
		reason = reasonCache
	case old.typ == executor.Special, now.typ == executor.Special:
		reason = reasonSpecial
	case old.larger(maxBytes), now.larger(maxBytes):
		reason = reasonLarge
	default:
		return false
	}
	f.report(reason, path)
	return true
}

// omitsContent leaves out a secret that the host made after the scan, and what git gave in place of a hidden file.
func (f *filter) omitsContent(path string, old, now side, hostIsNew bool) bool {
	isKey := hostIsNew && f.tree.scope.Classify(path, false).MayHoldKey() && holdsSecret(path, old.info, false, 0) && !gitrepo.Tracked(path)
	if isKey || now.typ == executor.File && string(now.small) == history.StandIn {
		f.report(reasonDenied, path)
		return true
	}
	return false
}

func (f *filter) tracked(p place, path, name string) bool {
	if p.rules.repo == nil {
		return false
	}
	index, err := p.rules.repo.Index()
	if err != nil {
		return p.start.has(name) // better to stage too much than to drop an edit
	}
	return index.Tracks(path)
}

func (f *filter) report(reason, path string) {
	if reason != reasonMode {
		f.omitted[path] = reason
	}
	i := slices.IndexFunc(f.leftOut, func(l executor.LeftOut) bool { return l.Reason == reason })
	if i < 0 {
		i, f.leftOut = len(f.leftOut), append(f.leftOut, executor.LeftOut{Reason: reason})
	}
	if f.leftOut[i].Count++; f.leftOut[i].Count <= maxExamples {
		f.leftOut[i].Examples = append(f.leftOut[i].Examples, text.Shorten(f.nameOf(path), 200))
	}
}

// rootOf returns the one of the roots that a path lies below, or "".
func (f *filter) rootOf(path string) string {
	for _, root := range f.roots {
		if path != root && policy.Within(root, path) {
			return root
		}
	}
	return ""
}

func (f *filter) isBeyond(path string) bool { return f.roots != nil && f.rootOf(path) == "" }

// nameOf writes a path as seen from its root, or else from the first root in its tree.
func (f *filter) nameOf(path string) string {
	from := f.tree.Root
	if i := slices.IndexFunc(f.roots, func(root string) bool { return policy.Within(f.tree.Root, root) }); i >= 0 {
		from = cmp.Or(f.rootOf(path), f.roots[i])
	}
	name, _ := filepath.Rel(from, path) // both are absolute
	return name
}

// fromRoots has entries start at the roots, in place of the trees that those lie in.
func (f *filter) fromRoots(entries []executor.Entry) []executor.Entry {
	for i, e := range entries {
		path := e.Root + sep + filepath.FromSlash(e.Path)
		if root := f.rootOf(path); root != "" {
			entries[i].Root, entries[i].Path = root, filepath.ToSlash(path[len(root)+1:])
		}
	}
	return entries
}

// rules is what git thinks of one folder.
type rules struct {
	repo   *gitrepo.Repo // nil outside a repository
	ignore gitrepo.Ignore
}

func (r rules) enter(path string) rules {
	r.ignore = r.ignore.Enter(path)
	return r
}

// with adds the folder's own .gitignore: the container's, or else the host's.
func (r rules) with(p place) rules {
	if p.start.has(".git") && !r.ignore.All() {
		if repo, ok := gitrepo.At(p.path); ok {
			r = rules{repo: &repo, ignore: repo.IgnoreAbove(p.path)}
		}
	}
	for _, dir := range []view{p.upper, p.host} {
		if s, _ := look(dir, ".gitignore"); s.typ == executor.File && s.size <= gitrepo.MaxTextBytes {
			if file, err := s.open(); err == nil {
				content, _ := io.ReadAll(io.LimitReader(file, gitrepo.MaxTextBytes))
				_ = file.Close()
				r.ignore = r.ignore.With(p.path, content)
			}
			break
		}
	}
	return r
}

package layer

import (
	"io/fs"
	"os"
	"slices"
	"time"

	"understudy/internal/sys/gitrepo"
	"understudy/policy"
)

// checked is a repository, and what it tracked at a container's start.
type checked struct {
	repo  gitrepo.Repo
	index *gitrepo.Index
}

func checkedIn(repo gitrepo.Repo) *checked {
	index, err := repo.Index()
	if err != nil {
		return nil
	}
	return &checked{repo, index}
}

// maxSurveyed bounds the files that git has no copy of, and that a survey chooses from.
const maxSurveyed = 20_000

// surveyor notes how the files are at the start, at about the cost of `git status`.
type surveyor struct {
	*Witness
	done   <-chan struct{}
	masked pathSet
	others []surveyed // than those that are as git has them
}

type surveyed struct {
	watched
	written time.Time
}

// survey reads the newest of the files that git has no copy of: those are the ones that a person is at.
func (w *Witness) survey(done <-chan struct{}) {
	s := &surveyor{Witness: w, done: done}
	for _, t := range w.trees {
		var in *checked
		if repo, ok := gitrepo.Find(t.Root); ok {
			in = checkedIn(repo)
		}
		s.masked = setOf(slices.Concat(t.Mask.Hide, t.Mask.Blank))
		s.folder(watched{t, t.Root}, t.top, in)
	}
	slices.SortFunc(s.others, func(a, b surveyed) int { return b.written.Compare(a.written) })
	for _, file := range s.others {
		w.mu.Lock()
		if w.files[file.path].versions[0].isMissed() && w.room > maxWitnessedBytes/2 && !s.isDone() {
			w.begin(file.watched)
		}
		w.mu.Unlock()
	}
}

func (s *surveyor) isDone() bool {
	select {
	case <-s.done:
		return true
	default:
		return false
	}
}

func (s *surveyor) folder(dir watched, f *folder, in *checked) {
	if f.has(".git") {
		if repo, ok := gitrepo.At(dir.path); ok {
			in = checkedIn(repo)
		}
	}
	isTracked := in != nil && (dir.path == in.repo.Top || in.index.Tracks(dir.path))
	if f.ofGit || s.masked[dir.path] || s.isDone() || !isTracked && (len(s.others) > maxSurveyed || isOfTools(dir.path, in)) {
		return
	}
	if s.canFollow(f) {
		s.filesOf(dir, f, in)
	}
	for i, sub := range f.subs {
		s.folder(dir.sub(f.dirs[i]), sub, in)
	}
}

func isOfTools(dir string, in *checked) bool {
	return policy.HoldsPackages(dir) || policy.IsCache(dir) || in != nil && in.repo.IgnoreAbove(dir).All()
}

func (s *surveyor) filesOf(dir watched, f *folder, in *checked) {
	s.mu.Lock()
	defer s.mu.Unlock()
	for _, name := range f.names {
		file := dir.sub(name)
		if f.sub(name) != nil || s.files[file.path] != nil {
			continue
		}
		info, err := os.Lstat(file.path)
		isKnown := err == nil && info.Mode().IsRegular() && !s.masked[file.path] && s.isAsAtStart(file, info)
		if isKnown && in != nil {
			if e, isTracked := in.index.Entry(file.path); isTracked && in.index.Vouches(e, info) && fs.FileMode(e.Mode())&0o100 == info.Mode()&0o100 {
				continue
			}
		}
		if s.files[file.path] = (&past{versions: []fileVersion{{}}}); isKnown {
			s.others = append(s.others, surveyed{file, info.ModTime()})
		}
	}
	s.clean[dir.path] = in
}

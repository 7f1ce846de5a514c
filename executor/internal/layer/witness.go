package layer

import (
	"io"
	"io/fs"
	"path/filepath"
	"slices"
	"sync"
	"time"

	"understudy/executor"
	"understudy/executor/internal/history"
	"understudy/executor/internal/watch"
	"understudy/internal/sys/gitrepo"
	"understudy/internal/sys/inode"
)

// Witness keeps the versions that the host's files have while a container runs. A file that both
// edit can be merged only on the one that the container saw, which is gone from the host by then.
type Witness struct {
	watcher *watch.Watcher // nil if the container has a copy, and so sees no later version
	trees   []*Tree
	sent    Versions
	since   time.Time

	mu       sync.Mutex
	files    map[string]*past    // by the container's paths
	clean    map[string]*checked // the folders whose other tracked files were as git has them
	room     int64
	at       *watch.Cursor
	caughtUp time.Time
	places   map[watch.Folder]watched // filled at the first event
}

// Bounds on what a Witness holds in memory.
const (
	maxWitnessedFile  = 1 << 20
	maxWitnessedBytes = 32 << 20
)

// past is the versions of one file, oldest first.
type past struct {
	versions []fileVersion
}

// fileVersion is a file's content, or git's name for that. With neither, it stands for any that were missed.
type fileVersion struct {
	since  time.Time // it was not there before
	status inode.Status
	mode   fs.FileMode

	content []byte
	in      *checked
	entry   gitrepo.Entry
}

func (v fileVersion) isMissed() bool { return v.content == nil && v.in == nil }

// NewWitness begins at since, the container's start. With a watcher, the container sees the host's folders themselves.
func NewWitness(watcher *watch.Watcher, trees []*Tree, sent Versions, since time.Time) *Witness {
	w := &Witness{
		watcher: watcher, trees: trees, sent: sent, since: since, caughtUp: since,
		files: map[string]*past{}, clean: map[string]*checked{}, room: maxWitnessedBytes,
	}
	if watcher != nil {
		w.at = watcher.Now()
	}
	return w
}

// beat is the wait before the survey, which a quick call is spared, and then between two looks at the watcher.
const beat = 100 * time.Millisecond

// Keep returns once done is closed, or there is no more to learn.
func (w *Witness) Keep(done <-chan struct{}) {
	ticker := time.NewTicker(beat)
	defer ticker.Stop()
	select {
	case <-done:
		return
	case <-ticker.C:
		w.survey(done)
	}
	for w.watcher != nil {
		w.mu.Lock()
		w.catchUp()
		more := w.at.More
		w.mu.Unlock()
		select {
		case <-done:
			return
		case <-more:
		case <-ticker.C:
		}
	}
}

// Remember keeps a file, unless it has changed since the start.
func (w *Witness) Remember(path string) {
	w.mu.Lock()
	defer w.mu.Unlock()
	for _, t := range w.trees {
		dir, known := t.find(filepath.Dir(path)), w.pastOf(path)
		if dir.has(filepath.Base(path)) && w.canFollow(dir) && (known == nil || known.versions[0].isMissed()) {
			w.begin(watched{t, path})
		}
	}
}

func (w *Witness) canFollow(dir *folder) bool { return w.watcher == nil || dir.watch > 0 }

func (w *Witness) begin(file watched) {
	v, info := w.read(file)
	if v.isMissed() || !w.isAsAtStart(file, info) {
		v, w.room = fileVersion{}, w.room+int64(len(v.content))
	}
	w.files[file.path] = &past{versions: []fileVersion{v}}
}

func (w *Witness) isAsAtStart(file watched, info fs.FileInfo) bool {
	return !(side{info: info}).changedSince(w.since) && !w.sent.differs(file.path, info) && !file.tree.Mask.Shared.differs(file.path, info)
}

// read returns the version that the host has now.
func (w *Witness) read(file watched) (fileVersion, fs.FileInfo) {
	missed := fileVersion{since: w.caughtUp}
	f, err := gitrepo.OpenIn(file.tree.where(), file.onHost())
	if err != nil {
		return missed, nil
	}
	defer f.Close()
	info, err := f.Stat()
	if err != nil || info.Size() > min(maxWitnessedFile, w.room) {
		return missed, nil
	}
	v := fileVersion{since: inode.Of(info).Changed, status: inode.Of(info), mode: info.Mode().Perm(), content: make([]byte, info.Size())}
	_, err = io.ReadFull(f, v.content)
	if after, statErr := f.Stat(); err != nil || statErr != nil || !inode.Of(after).Changed.Equal(v.since) {
		return missed, nil
	}
	w.room -= info.Size()
	return v, info
}

// pastOf returns nil for a file that is not known.
func (w *Witness) pastOf(path string) *past {
	if in := w.clean[filepath.Dir(path)]; in != nil && w.files[path] == nil {
		if e, isTracked := in.index.Entry(path); isTracked {
			w.files[path] = &past{versions: []fileVersion{{since: e.ChangedAt(), mode: fs.FileMode(e.Mode()).Perm(), in: in, entry: e}}}
		}
	}
	return w.files[path]
}

// catchUp reads each known file that the host has saved. One that was written again before that has a version missed.
func (w *Witness) catchUp() {
	began := time.Now()
	var events []watch.Event
	events, w.at = w.watcher.Since(w.at)
	saved := map[*past]watched{}
	overtaken := func(p *past, e watch.Event) {
		if _, isDue := saved[p]; isDue && e.Op != watch.Settled {
			p.versions = append(p.versions, fileVersion{since: w.caughtUp})
		}
	}
	for _, e := range events {
		file, p := w.fileOf(e)
		if p == nil {
			continue
		}
		overtaken(p, e)
		if e.Op == watch.Arrived || e.Op == watch.Settled {
			saved[p] = file
		}
	}
	for p, file := range saved {
		if v, _ := w.read(file); v.isMissed() || v.status != p.versions[len(p.versions)-1].status {
			p.versions = append(p.versions, v)
		}
	}
	later, _ := w.watcher.Since(w.at)
	for _, e := range later {
		_, p := w.fileOf(e)
		overtaken(p, e)
	}
	w.caughtUp = began
}

func (w *Witness) fileOf(e watch.Event) (watched, *past) {
	if w.places == nil {
		w.places = map[watch.Folder]watched{}
		for _, t := range w.trees {
			t.top.each(t.Root, func(path string, f *folder) { w.places[f.watch] = watched{t, path} })
		}
	}
	dir, isKnown := w.places[e.In]
	if !isKnown || e.IsDir || e.Op == watch.Lost { // a guard ends the container for the last
		return watched{}, nil
	}
	return dir.sub(e.Name), w.pastOf(dir.sub(e.Name).path)
}

// timesLag covers the time between a save and the change time that is read after it.
const timesLag = 50 * time.Millisecond

// seen returns the versions of a host's file from which the container may have made its own, or nil if any is not known.
// The work began at since.
func (w *Witness) seen(path string, since time.Time, host, own side) (all []executor.Version) {
	w.mu.Lock()
	defer w.mu.Unlock()
	if w.watcher != nil {
		w.catchUp()
	}
	p := w.pastOf(path)
	if p == nil || !p.versions[0].since.Before(since) {
		return nil
	}
	versions := slices.Clone(p.versions)
	if last := versions[len(versions)-1]; w.watcher != nil && !last.isMissed() && last.status != inode.Of(host.info) {
		return nil // it is still open, or was written by another name
	}
	if own.info != nil {
		written := inode.Of(own.info).Changed.Add(timesLag)
		versions = slices.DeleteFunc(versions, func(v fileVersion) bool { return v.since.After(written) })
	}
	for _, v := range versions {
		if v.in != nil {
			v.content = history.Blob(v.in.repo, v.entry)
		}
		if v.content == nil {
			return nil
		}
		all = append(all, executor.Version{Mode: v.mode, Content: v.content})
	}
	return all
}

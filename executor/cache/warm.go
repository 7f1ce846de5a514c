package cache

import (
	"os"

	"understudy/executor/internal/shelf"
)

const warmPrefix = "warm-"

// WarmUp is a run that serves only to fill a project's caches. It is remembered for as long as those are kept.
type WarmUp struct {
	ScratchDir string // as in executor.Options
	Project    string
	Key        []string // differs wherever it would compile something else
}

func (w WarmUp) place() (on shelf.Shelf, name string) {
	return shelf.Beside(w.ScratchDir)[0], warmPrefix + shelf.Key(w.Project) + "-" + shelf.Key(w.Key...)
}

// IsDone reports whether Done was called since the project last lost a cache.
func (w WarmUp) IsDone() bool {
	on, name := w.place()
	return shelf.Touch(on.Path(name))
}

// Done notes the run. If that fails, it is made again.
func (w WarmUp) Done() {
	on, name := w.place()
	if os.MkdirAll(string(on), 0o700) == nil {
		_, _ = on.Make(name, func(string) error { return nil })
	}
}

func (p Project) forgetWarmUps() {
	p.Shelf.Drop(warmPrefix+shelf.Key(p.Path), func(string) bool { return true })
}

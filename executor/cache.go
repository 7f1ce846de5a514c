package executor

// Cache says which build caches a container starts with, and whether it adds to them. The zero Cache has none.
type Cache struct {
	Project       string // the one of Scope.Shown that they are kept for
	MaxBytes      int64  // of that project's
	MaxBytesOfAll int64
	Filling       Filling
}

// Filling is what becomes of a container's writes to the build caches.
type Filling int

const (
	// FillsNone drops them. It is for a container in which a staged change or a local model has a part.
	FillsNone Filling = iota
	// FillsTrusted keeps them for every later container of the project, checks too. It is for a command on the
	// project's own tree that no model chose.
	FillsTrusted
	// FillsApart keeps them only for later containers that have FillsApart too.
	FillsApart
)

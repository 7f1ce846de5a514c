package layer

import (
	"bytes"
	"context"
	"io"
	"maps"
	"slices"
	"time"

	"understudy/executor/internal/guest"
)

// Copy is the record of what was written in a copied root, as its guest reports it.
type Copy struct {
	Context context.Context
	Guest   *guest.Client
}

// copyView asks for a folder only when it is entered, so what git ignores stays in the container.
type copyView struct {
	Copy
	path    string
	entries map[string]guest.Changed
}

func (c Copy) top(path string) (view, error) {
	list, err := c.Guest.Written(c.Context, path)
	v := copyView{Copy: c, path: path, entries: map[string]guest.Changed{}}
	for _, e := range list {
		v.entries[e.Name] = e
	}
	return v, err
}

func (v copyView) names() ([]string, error)   { return slices.Collect(maps.Keys(v.entries)), nil }
func (v copyView) enter(s side) (view, error) { return v.top(v.path + sep + s.name) }
func (copyView) whole() (bool, error)         { return false, nil }
func (copyView) Close() error                 { return nil }

func (v copyView) look(name string) (side, error) {
	e := v.entries[name]
	return side{in: v, name: name, typ: e.Type, mode: e.Mode.Perm(), size: e.Size, written: time.Unix(0, e.Time), small: e.Content}, nil
}

func (v copyView) open(s side) (io.ReadCloser, error) {
	content, err := v.Guest.ReadWritten(v.Context, v.path+sep+s.name, s.size)
	return io.NopCloser(bytes.NewReader(content)), err
}

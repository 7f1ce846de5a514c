package layer

import (
	"context"
	"maps"
	"slices"

	"understudy/policy"
)

// Left is all that it takes to read the overlay of a frozen root once its server is gone.
type Left struct {
	Root, Frozen, Overlay string
	Covered               []string
	Installed             []Installed
	Beside                map[string]Folder // by the paths that they record
}

// Left returns that.
func (w Written) Left() Left {
	t := w.Tree
	overlay, _ := w.Record.(Overlay)
	beside := map[string]Folder{}
	for _, e := range w.Beside {
		if record, isHere := e.Record.(Folder); isHere {
			beside[e.Path] = record
		}
	}
	return Left{t.Root, t.frozen, overlay.Dir, slices.Concat(t.Mask.Hide, t.Mask.Blank, slices.Collect(maps.Keys(t.Mask.Replace))), w.Installed, beside}
}

// Written is the reverse.
func (l Left) Written(ctx context.Context, scope *policy.Scope) (Written, error) {
	var scanner Scanner
	defer scanner.Watcher.Close()
	listed, err := scanner.scan(ctx, scope.Over([]string{l.Frozen}), l.Frozen, ScanOptions{})
	if err != nil {
		return Written{}, err
	}
	tree := &Tree{Root: l.Root, Mask: Mask{Hide: l.Covered}, top: listed.top, scope: scope, frozen: l.Frozen}
	w := Written{Tree: tree, Record: Overlay{Dir: l.Overlay}, Installed: l.Installed}
	for path, record := range l.Beside {
		w.Beside = append(w.Beside, Elsewhere{Path: path, Record: record})
	}
	return w, nil
}

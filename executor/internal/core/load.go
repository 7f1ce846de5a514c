package core

import (
	"context"
	"path/filepath"
	"slices"
	"strings"

	"understudy/executor/internal/guest"
	"understudy/executor/internal/host"
	"understudy/executor/internal/layer"
)

// load copies the roots and, to a remote site, the other folders too.
func (c *container) load(ctx context.Context, p plan) error {
	roots := p.trees[len(p.view.Dirs):]
	trees, from := roots, guest.Copy{Packed: p.site.Far}
	if p.site.Remote {
		trees, from.Index = p.trees, IndexPath
		from.Folders = []string{host.SpareHome}
	}
	for _, t := range trees {
		from.Folders = append(from.Folders, t.Root)
	}
	from.Roots = slices.Clone(from.Folders[len(from.Folders)-len(roots):])
	if p.site.Remote {
		from.Roots = append(from.Roots, host.SpareHome) // which has caches
	}
	manifest, err := layer.NewManifest(trees, p.installed, p.reader.UID, p.reader.GID)
	if err != nil {
		return err
	}
	defer manifest.Close()
	if err := manifest.AddCaches(p.copiedCaches(), p.holderOf); err != nil {
		return err
	}
	from.Items, c.info.Warnings = manifest.Items, append(c.info.Warnings, manifest.Warnings...)
	c.sent = manifest.Versions
	sent, err := c.Load(ctx, from)
	// An image's layer would read such a name as the deletion of a file.
	whiteout := func(item guest.Item) bool { return strings.HasPrefix(filepath.Base(item.Path), ".wh.") }
	if layered, ok := c.process.(Layered); ok && err == nil && p.site.Remote && !slices.ContainsFunc(from.Items, whiteout) {
		return layered.Loaded(ctx, sent)
	}
	return err
}

package host

import (
	"path/filepath"
	"slices"

	"understudy/executor/cache"
	"understudy/policy"
)

// findCaches lists the toolchains' caches, where the container's own environment has them.
func (b *builder) findCaches(isImage bool) {
	inside := &builder{env: b.env, defaults: b.defaults, hostHome: b.home}
	add := func(list string, kind cache.Kind) {
		for _, path := range inside.paths("", list) {
			if !isImage && exists(path) {
				path = policy.RealPath(path)
			}
			if filepath.IsAbs(path) {
				b.Caches = append(b.Caches, cache.Place{Path: path, Kind: kind})
			}
		}
	}
	if b.scope.Dependencies() != nil { // any other could hold a package that is not to be shown
		add(`$GOCACHE`, cache.Pure)
		return
	}
	for _, t := range toolchains {
		add(t.kept, cache.Pure)
		add(t.stores, cache.Store)
	}
	add(`$CARGO_TARGET_DIR`, cache.Build)
	b.Caches = slices.Compact(b.Caches)
}

//go:build kubernetes

package kubernetes

import (
	"fmt"
	"maps"
	"path"
	"slices"
	"strings"
	"unicode/utf8"

	"understudy/executor/internal/core"
	"understudy/executor/internal/guest"
	"understudy/executor/internal/host"
	"understudy/internal/text/lazy"
	"understudy/policy"
)

// shape is all of a blueprint that is fixed when its pod is made. A pod's user can write nowhere in its image, so each folder needs a volume.
type shape struct {
	user          host.User
	limits        policy.Limits
	gpus          []string          // a resource for each card
	volumes       []string          // the folders that start out empty
	aliases       map[string]string // links outside those, each of which becomes a second mount of its target
	passwd, group string
}

func (s shape) key() string { return fmt.Sprintf("%#v", s) }

func within(dir, p string) bool { return strings.HasPrefix(p+"/", dir+"/") }

// homeFolder matches one that an image may have, closed to other users. A volume covers it.
var homeFolder = lazy.Compile(`^(/root|/home/[^/]+|/Users/[^/]+)/`)

// usualGPU is the resource for a card that is named otherwise, since a device plugin chooses the card itself.
const usualGPU = "nvidia.com/gpu"

func shapeOf(b core.Blueprint) (shape, error) {
	s := shape{user: b.User, limits: b.Limits, aliases: map[string]string{}, passwd: string(b.View.Files[passwd]), group: string(b.View.Files[group])}
	for _, id := range b.Loan.IDs {
		if !strings.Contains(id, "/") || strings.HasPrefix(id, "MIG-") {
			id = usualGPU
		}
		s.gpus = append(s.gpus, id)
	}
	var wanted []string
	for _, dir := range folders(b) {
		if home := homeFolder.FindStringSubmatch(dir); home != nil {
			dir = home[1]
		}
		wanted = append(wanted, dir)
	}
	for _, dir := range slices.Sorted(slices.Values(wanted)) {
		if _, isHeld := s.volumeOf(dir); isHeld {
			continue
		} else if !utf8.ValidString(dir) || strings.Contains(dir, ":") {
			return s, fmt.Errorf("a pod can mount no folder whose name has a colon or is not UTF-8, as %q; move it below your home folder", dir)
		}
		s.volumes = append(s.volumes, dir)
	}
	for link, target := range links(b) {
		if _, isHeld := s.volumeOf(link); !isHeld {
			s.aliases[link] = target
		}
	}
	return s, nil
}

// volumeOf returns the index of the volume that holds a path.
func (s shape) volumeOf(p string) (_ int, isHeld bool) {
	i := slices.IndexFunc(s.volumes, func(dir string) bool { return within(dir, p) })
	return i, i >= 0
}

// folders lists those that must exist in the pod.
func folders(b core.Blueprint) []string {
	dirs := append(slices.Clone(b.View.Writable), path.Dir(core.IndexPath), host.EtcDir, tempDir)
	for _, dir := range b.Copied {
		dirs = append(dirs, guest.Path(dir))
	}
	return dirs
}

// links returns the other names of the folders, less those that would hide one or lie in a copy.
func links(b core.Blueprint) map[string]string {
	all := map[string]string{}
	for _, named := range slices.Sorted(maps.Keys(b.View.Links)) {
		link := guest.Path(named)
		hides := func(dir string) bool { return within(link, dir) }
		liesInCopy := slices.ContainsFunc(b.Copied, func(dir string) bool { return within(guest.Path(dir), link) })
		liesInLink := slices.ContainsFunc(slices.Collect(maps.Keys(all)), func(other string) bool { return within(other, link) })
		target := guest.Path(b.View.Links[named])
		isThere := slices.ContainsFunc(b.Copied, func(dir string) bool { return within(guest.Path(dir), target) })
		if isThere && !liesInCopy && !liesInLink && !slices.ContainsFunc(folders(b), hides) {
			all[link] = target
		}
	}
	return all
}

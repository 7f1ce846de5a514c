package sandbox

import (
	"path/filepath"
	"slices"

	"understudy/policy"
)

// environmentNames are where a project keeps the programs that it installs for itself.
var environmentNames = []string{".venv", "venv", filepath.Join("node_modules", ".bin")}

// environments returns the places for those, from a real folder up to the top of what is shown.
func environments(scope *policy.Scope, dir string) (places []string) {
	for top := scope.ShownAbove(dir); top != "" && policy.Within(top, dir); dir = filepath.Dir(dir) {
		for _, name := range environmentNames {
			places = append(places, filepath.Join(dir, name))
		}
	}
	return places
}

// Distrust keeps the session's commands from any environment that a change to these files brings or alters.
// The change could otherwise put its own program in the place of its check.
func (s *Session) Distrust(files []string) { s.distrusted = append(s.distrusted, files...) }

func (s *Session) environments(dir string) []string {
	return slices.DeleteFunc(environments(s.Scope, dir), func(place string) bool {
		return slices.ContainsFunc(s.distrusted, func(file string) bool { return policy.Within(place, file) || policy.Within(file, place) })
	})
}

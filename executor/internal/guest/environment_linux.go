package guest

import (
	"os"
	"path/filepath"
	"slices"
	"strings"
)

// activate returns env as a shell would have it with a project's environments active. See executor.Command.
func activate(env, places []string) []string {
	var bins, more []string
	for _, place := range places {
		switch {
		case filepath.Base(place) == ".bin" && exists(place):
			bins = append(bins, place)
		case more == nil && exists(place+"/pyvenv.cfg") && exists(place+"/bin/python"): // one from another system has no Python here
			bins, more = append(bins, place+"/bin"), []string{"VIRTUAL_ENV=" + place}
		}
	}
	bins = slices.DeleteFunc(bins, func(dir string) bool { return strings.Contains(dir, ":") }) // PATH cannot hold it
	if len(bins) == 0 {
		return env
	}
	if path := variable(env, "PATH"); path != "" {
		bins = append(bins, path)
	}
	return withEnv(env, append(more, "PATH="+strings.Join(bins, ":")))
}

func exists(path string) bool {
	_, err := os.Stat(path)
	return err == nil
}

func variable(env []string, name string) string {
	for _, item := range slices.Backward(env) {
		if value, ok := strings.CutPrefix(item, name+"="); ok {
			return value
		}
	}
	return ""
}

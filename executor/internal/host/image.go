package host

import (
	"os"
	"slices"
	"strings"
)

// Image is a container image whose programs stand in for the host's.
type Image struct {
	Name    string
	ID      string
	Env     []string
	Volumes []string // folders for which an engine makes a volume
}

// hostOnly lists the server's variables that name what an image does not have.
var hostOnly = []string{"PATH", "XDG_CONFIG_HOME", "LANG", "LC_ALL", "LC_CTYPE"}

// addImage starts the environment anew, from the image's.
func (b *builder) addImage(env []string, image Image) {
	b.env = map[string]string{"PATH": "/usr/local/sbin:/usr/local/bin:/usr/sbin:/usr/bin:/sbin:/bin", "LANG": "C.UTF-8"}
	for i, item := range slices.Concat(image.Env, env) {
		name, value, _ := strings.Cut(item, "=")
		if i < len(image.Env) || !slices.Contains(hostOnly, name) || value != os.Getenv(name) {
			b.env[name] = value
		}
	}
	b.home = SpareHome
	b.env["HOME"], b.Writable = SpareHome, append(b.Writable, SpareHome)
}

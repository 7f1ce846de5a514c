package guest

import (
	"runtime"
	"strings"

	"understudy/internal/text/lazy"
)

// Path returns where a container has a path of the host's. Only on Windows is that another place.
func Path(host string) string {
	if runtime.GOOS == "windows" {
		return fromWindows(host)
	}
	return host
}

// HostPath undoes Path.
func HostPath(path string) string {
	if runtime.GOOS == "windows" {
		return toWindows(path)
	}
	return path
}

var (
	drive   = lazy.Compile(`^([A-Za-z]):`)
	mounted = lazy.Compile(`^/mnt/([A-Za-z]|UNC)(/|$)`)
)

func fromWindows(path string) string {
	path = strings.ReplaceAll(path, `\`, "/")
	if strings.HasPrefix(path, "//") {
		return "/mnt/UNC" + path[1:]
	}
	return drive.ReplaceAllString(path, "/mnt/$1")
}

func toWindows(path string) string {
	m := mounted.FindStringSubmatch(path)
	if m == nil {
		return path
	}
	rest := strings.ReplaceAll(path[len(m[0]):], "/", `\`)
	if m[1] == "UNC" {
		return `\\` + rest
	}
	return m[1] + `:\` + rest
}

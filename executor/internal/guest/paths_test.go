package guest

import (
	"testing"

	. "understudy/internal/dev/testkit"
)

func TestWindowsPathsGoInAndComeBack(t *testing.T) {
	for host, inside := range map[string]string{
		`C:\Users\me\a b`: "/mnt/C/Users/me/a b", `d:\`: "/mnt/d/", `\\box\share\a`: "/mnt/UNC/box/share/a", "/tmp/a": "/tmp/a", "/mnt/data": "/mnt/data",
	} {
		Equal(t, fromWindows(host), inside)
		Equal(t, toWindows(inside), host)
	}
}

package lasting

import (
	"fmt"
	"net"
	"os"
	"path/filepath"
	"runtime"
)

// atSocket gives use a name for a socket that is short enough for the system, whatever its folder.
func atSocket[T any](path string, use func(network, address string) (T, error)) (none T, err error) {
	if runtime.GOOS != "linux" {
		return use("unix", path)
	}
	dir, err := os.Open(filepath.Dir(path))
	if err != nil {
		return none, err
	}
	defer dir.Close()
	return use("unix", fmt.Sprintf("/proc/self/fd/%d/%s", dir.Fd(), filepath.Base(path)))
}

// listen opens a socket that only this user can reach, since its folder is private.
func (c *claim) listen() (net.Listener, error) {
	if err := os.RemoveAll(c.path(socketSuffix)); err != nil {
		return nil, err
	}
	l, err := atSocket(c.path(socketSuffix), net.Listen)
	if err != nil {
		return nil, fmt.Errorf("the state folder cannot hold a sandbox's socket; set state_dir to a short path on a local disk: %w", err)
	}
	l.(*net.UnixListener).SetUnlinkOnClose(false) // that name is no longer its own
	return l, nil
}

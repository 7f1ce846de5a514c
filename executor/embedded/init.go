//go:build linux && cgo

package embedded

// The import of C links in identity.c.

import "C"

import (
	"os"

	"github.com/opencontainers/runc/libcontainer"
	_ "github.com/opencontainers/runc/libcontainer/nsenter" // enters the namespaces before Go starts
	"github.com/sirupsen/logrus"
	"golang.org/x/sys/unix"

	"understudy/executor/internal/guest"
)

const guestArg = "__guest"

// umask is the server's own, which commands inherit.
var umask uint32

// Init must be the first thing that main, or TestMain, does. A container's
// first process is this same executable, and there Init does not return.
func Init() {
	if len(os.Args) == 2 && os.Args[1] == "init" && os.Getenv("_LIBCONTAINER_INITPIPE") != "" {
		libcontainer.Init()
	}
	if len(os.Args) == 2 && os.Args[1] == guestArg {
		guest.Main()
	}
	logrus.SetLevel(logrus.ErrorLevel) // libcontainer warns of each cgroup that it could not use
	umask = uint32(unix.Umask(0))
	unix.Umask(int(umask))
}

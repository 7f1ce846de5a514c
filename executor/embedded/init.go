//go:build linux && cgo

package embedded

// The import of C links in identity.c.

import "C"

import (
	"os"

	"github.com/opencontainers/runc/libcontainer"
	_ "github.com/opencontainers/runc/libcontainer/nsenter" // enters the namespaces before Go starts
	"github.com/sirupsen/logrus"

	"understudy/executor/internal/guest"
)

// Init must be the first thing that main, or TestMain, does. A container's
// first process is this same executable, and there Init does not return.
func Init() {
	if len(os.Args) == 2 && os.Args[1] == "init" && os.Getenv("_LIBCONTAINER_INITPIPE") != "" {
		libcontainer.Init()
	}
	guest.Init()
	logrus.SetLevel(logrus.ErrorLevel) // libcontainer warns of each cgroup that it could not use
}

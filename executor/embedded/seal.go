//go:build linux && cgo

package embedded

import (
	"fmt"
	"os"
	"path/filepath"
	"syscall"

	"github.com/opencontainers/runc/libcontainer/exeseal"
)

// binaryVariable tells the sealed copy which file it is a copy of.
const binaryVariable = "_UNDERSTUDY_BINARY"

var binary = os.Getenv(binaryVariable)

// Seal restarts the process from a sealed copy of its binary, once. A container
// must not be able to write to the binary, so libcontainer otherwise copies it
// for each one. If Seal fails, that is all that it costs.
func Seal() {
	if binary != "" {
		_ = os.Unsetenv(binaryVariable)
		_ = os.WriteFile("/proc/self/comm", []byte(filepath.Base(binary)), 0) // for ps
		return
	}
	if !rootless() { // root gets a read-only mount of the binary, which is cheap
		return
	}
	if sealed, err := exeseal.CloneSelfExe(os.TempDir()); err == nil {
		defer sealed.Close()
		_ = syscall.Exec(fmt.Sprint("/proc/self/fd/", sealed.Fd()), os.Args, append(os.Environ(), binaryVariable+"="+Binary()))
	}
}

// Binary returns the file that this process was started from, even after Seal.
func Binary() string {
	if binary != "" {
		return binary
	}
	path, _ := os.Executable() // it fails only without /proc
	return path
}

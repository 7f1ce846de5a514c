//go:build linux && cgo

package embedded

import (
	"context"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"sync"
	"time"

	"github.com/coreos/go-systemd/v22/dbus"
	"github.com/opencontainers/cgroups"
	"golang.org/x/sys/unix"

	"understudy/internal/sys/inode"
)

const (
	cgroupRoot = "/sys/fs/cgroup"
	// serverLeaf takes the processes of a delegated cgroup, since one that has any can limit nothing below it.
	serverLeaf = "understudy.server"
)

// delegated returns the cgroup v2 that was handed to this process to manage, ready for containers below it, or else "".
// libcontainer would put them beside it, where they escape its limits, and where this user often may not write.
var delegated = sync.OnceValue(func() string {
	if !cgroups.IsCgroup2UnifiedMode() {
		return ""
	}
	all, _ := cgroups.ParseCgroupFile("/proc/self/cgroup") // or else there is none
	own := all[""]
	if filepath.Base(own) == serverLeaf {
		return filepath.Dir(own)
	}
	if own == "" || !isDelegated(cgroupRoot+own) || moveToLeaf(cgroupRoot+own) != nil {
		return ""
	}
	return own
})

// isDelegated goes by systemd's mark or, for an older one, by the owner. A user's own systemd leaves no mark, and is asked.
func isDelegated(dir string) bool {
	for _, mark := range []string{"user.delegate", "trusted.delegate"} {
		if _, err := unix.Getxattr(dir, mark, nil); err == nil {
			return true
		}
	}
	if !rootless() || !isOwn(dir) {
		return false
	}
	return !isOwn(filepath.Dir(dir)) || userUnitDelegates(filepath.Base(dir))
}

func userUnitDelegates(unit string) bool {
	kind, isUnit := map[string]string{".scope": "Scope", ".service": "Service"}[filepath.Ext(unit)]
	if !isUnit || !isOwn(fmt.Sprintf("/run/user/%d/bus", os.Geteuid())) { // with no bus, the library would start one
		return false
	}
	ctx, cancel := context.WithTimeout(context.Background(), 5*time.Second)
	defer cancel()
	manager, err := dbus.NewUserConnectionContext(ctx)
	if err != nil {
		return false
	}
	defer manager.Close()
	delegate, err := manager.GetUnitTypePropertyContext(ctx, unit, kind, "Delegate")
	return err == nil && delegate.Value.Value() == true
}

func isOwn(path string) bool {
	info, err := os.Stat(path)
	return err == nil && inode.Of(info).UID == os.Geteuid()
}

func moveToLeaf(dir string) error {
	leaf := filepath.Join(dir, serverLeaf)
	if err := os.MkdirAll(leaf, 0o755); err != nil {
		return err
	}
	pids, err := os.ReadFile(filepath.Join(dir, "cgroup.procs"))
	for pid := range strings.FieldsSeq(string(pids)) {
		_ = os.WriteFile(filepath.Join(leaf, "cgroup.procs"), []byte(pid), 0) // it may have ended; if it stays, the limits are polled
	}
	return err
}

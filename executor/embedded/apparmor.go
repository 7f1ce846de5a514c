package embedded

import (
	"errors"
	"io/fs"
	"os"
	"strings"
)

// procDir stands for /proc.
var procDir = "/proc"

// NeedsAppArmorProfile reports that only a program with a profile gets its rights in a user namespace, as on
// Ubuntu 24.04, and that this one has none. Some kernels let only root read the switch, which is then on by default.
func NeedsAppArmorProfile() bool {
	restricted, err := os.ReadFile(procDir + "/sys/kernel/apparmor_restrict_unprivileged_userns")
	if strings.TrimSpace(string(restricted)) != "1" && !errors.Is(err, fs.ErrPermission) {
		return false
	}
	label, _ := os.ReadFile(procDir + "/self/attr/apparmor/current")
	return !strings.HasPrefix(string(label), "understudy ")
}

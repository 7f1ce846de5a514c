//go:build linux && cgo

package embedded

import (
	"fmt"
	"os"
	"strings"

	"understudy/executor"
	"understudy/executor/internal/core"
)

// bans lists the switches with which a kernel forbids user namespaces to ordinary users.
var bans = []struct{ sysctl, forbids, allows string }{
	{"user.max_user_namespaces", "0", "15000"},
	{"kernel.unprivileged_userns_clone", "0", "1"},
}

// explain adds the likely cause and the next step to a failure to start.
func explain(err error) error {
	failed := executor.ErrUnavailable
	for _, ban := range bans {
		value, _ := os.ReadFile(procDir + "/sys/" + strings.ReplaceAll(ban.sysctl, ".", "/"))
		if rootless() && strings.TrimSpace(string(value)) == ban.forbids {
			return fmt.Errorf("%w: this machine forbids user namespaces (%s is %s); allow them with `sudo sysctl -w %s=%s` (%w)",
				failed, ban.sysctl, ban.forbids, ban.sysctl, ban.allows, err)
		}
	}
	if rootless() && NeedsAppArmorProfile() { // it allows the namespace, and then refuses whatever is first done in it
		return fmt.Errorf("%w: AppArmor lets only a program with a profile use a user namespace; `understudy doctor` prints one for understudy (%w)", failed, err)
	}
	if message := err.Error(); strings.Contains(message, `mounting "overlay"`) {
		return fmt.Errorf("%w: %w; it takes Linux 5.14 or later, with the roots and state_dir on local disks (%w)", failed, core.ErrOverlay, err)
	}
	return fmt.Errorf("%w: it needs leave to create user and mount namespaces, which is usually withheld inside another container "+
		"or a hardened service; run it on the host, where `unshare -Urm true` must succeed (%w)", failed, err)
}

//go:build linux && cgo

package embedded

import (
	"errors"
	"strings"
	"testing"

	. "understudy/internal/dev/testkit"
)

func TestAppArmorsRefusalIsNotBlamedOnTheOverlay(t *testing.T) {
	defer func(was string) { procDir = was }(procDir)
	for label, lacksProfile := range map[string]bool{"unconfined\n": true, "understudy (unconfined)\n": false} {
		procDir = Dir(t)
		Tree{"sys/kernel/apparmor_restrict_unprivileged_userns": "1\n", "self/attr/apparmor/current": label}.Write(t, procDir)
		why := explain(errors.New(`error mounting "overlay" to rootfs: permission denied`))
		Equal(t, strings.Contains(why.Error(), "AppArmor"), lacksProfile && rootless())
	}
}

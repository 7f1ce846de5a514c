package doctor

import (
	"testing"

	"understudy/executor/backends"
	"understudy/internal/config"
	. "understudy/internal/dev/testkit"
)

func TestAppArmorGetsAProfileForThisBinary(t *testing.T) {
	dir := Dir(t)
	Tree{"switch": "1\n"}.Write(t, dir)
	defer func(was string) { appArmorSwitch = was }(appArmorSwitch)
	appArmorSwitch = dir + "/switch"
	e := Exam{Config: &config.Config{Binary: "/opt/a b/understudy"}}
	WantText(t, e.fixFor(backends.All[0], false), `profile understudy "/opt/a b/understudy" flags=(unconfined) {`, "userns,", "apparmor_parser")
}

package doctor

import (
	"testing"

	"understudy/executor/backends"
	"understudy/internal/config"
	. "understudy/internal/dev/testkit"
)

func TestAppArmorGetsAProfileForThisBinary(t *testing.T) {
	e := Exam{Config: &config.Config{Binary: "/opt/a b/understudy"}}
	WantText(t, e.fixFor(backends.All[0], false, true), `profile understudy "/opt/a b/understudy" flags=(unconfined) {`, "userns,", "apparmor_parser")
}

package fault_test

import (
	"errors"
	"fmt"
	"io/fs"
	"testing"

	. "understudy/internal/dev/testkit"
	"understudy/internal/sys/fault"
	"understudy/internal/text/advice"
)

func TestAnErrorKeepsItsKindAndIsAdvisedOnce(t *testing.T) {
	tools := advice.Words{Steps: map[advice.Step]string{advice.Force: "give force"}}
	flags := advice.Words{Steps: map[advice.Step]string{advice.Force: "pass --force"}}
	err := fmt.Errorf("commit: %w", fault.Conflict.Errorf("a: %w", fs.ErrExist).Then(advice.Force))

	advised := fault.Advise(flags, fault.Advise(tools, err))
	Equal(t, advised.Error(), "commit: a: file already exists; give force")
	Equal(t, fault.KindOf(advised), fault.Conflict)
	Equal(t, []bool{errors.Is(advised, fs.ErrExist), errors.Is(advised, fault.Conflict), errors.Is(advised, fault.Denied)}, []bool{true, true, false})
	Equal(t, fault.Advise(advice.Words{}, err).Error(), "commit: a: file already exists")
	Check(t, fault.Advise(flags, nil))
}

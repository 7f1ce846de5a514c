package policy_test

import (
	"testing"

	. "understudy/internal/dev/testkit"
	"understudy/policy"
)

func TestAHelperLoadsNothingFromARoot(t *testing.T) {
	root, tools := Dir(t), Dir(t)
	Tree{"bin/tool": Executable + "#!/bin/sh\necho planted", "bin/sh": Executable + "#!/bin/sh\necho planted"}.Write(t, root)
	Tree{"tool": Executable + "#!/usr/bin/env sh\necho $PWD $PYTHONPATH", "link": Link + root}.Write(t, tools)
	t.Chdir(root)
	t.Setenv("PATH", root+"/bin:"+tools+":/usr/bin:/bin")
	t.Setenv("PYTHONPATH", root+":/opt/lib:"+tools+"/link/src")
	for _, scope := range []*policy.Scope{Scope(t, root), Scope(t, root).Narrow(Dir(t))} {
		cmd, err := scope.HelperCommand(t.Context(), "tool")
		Check(t, err)
		printed, err := cmd.Output()
		Equal(t, []any{string(printed), err}, []any{"/ /opt/lib\n", nil})
	}
}

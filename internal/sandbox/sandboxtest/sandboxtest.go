// Package sandboxtest wires a real sandbox to a scratch project. Its user's
// TestMain must call embedded.Init.
package sandboxtest

import (
	"strings"
	"testing"

	"understudy/internal/change"
	"understudy/internal/config"
	"understudy/internal/dev/testkit"
	"understudy/internal/sandbox"
	"understudy/internal/state"
	"understudy/internal/state/output"
	"understudy/policy"
)

// Project is a root with a state of its own.
type Project struct {
	Root     string
	Scope    *policy.Scope
	Settings *config.Live
	DB       *state.DB
	Changes  *change.Store
	Outputs  *output.Store
	Sandbox  *sandbox.Sandbox
}

// New makes a project that holds files, under a config with the given YAML, in which $ROOT is its folder.
func New(t testing.TB, yaml string, files testkit.Tree) *Project {
	t.Helper()
	testkit.NeedContainers(t)
	p, dir := &Project{Root: testkit.Dir(t)}, testkit.Dir(t)
	files.Write(t, p.Root)
	testkit.Tree{"config.yaml": "state_dir: state\ntrust_cwd: false\nallowed_roots: ['" + p.Root + "']\n" + strings.ReplaceAll(yaml, "$ROOT", p.Root)}.Write(t, dir)
	cfg, err := config.Load(dir + "/config.yaml")
	testkit.Check(t, err)
	p.DB, err = state.Open(t.Context(), cfg.StateDir)
	testkit.Check(t, err)
	t.Cleanup(func() { testkit.Check(t, p.DB.Close()) })
	p.Scope, p.Settings, p.Changes = cfg.Scope(policy.Client()), config.NewLive(cfg), change.NewStore(p.DB, 0)
	containers := sandbox.Containers{ScratchDir: p.DB.Path(state.Containers), Spares: true}
	p.Outputs = output.NewStore(p.DB, int64(cfg.Limits.MaxReadBytes))
	p.Sandbox = sandbox.New(containers, p.Settings, p.Changes, p.Outputs)
	t.Cleanup(func() { testkit.Check(t, p.Sandbox.Close()) })
	return p
}

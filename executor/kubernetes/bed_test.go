//go:build linux && kubernetes

package kubernetes

import (
	"bytes"
	"cmp"
	"os"
	"testing"

	"understudy/executor"
	"understudy/executor/internal/guest"
	"understudy/executor/kubernetes/clustertest"
	. "understudy/internal/dev/testkit"
	"understudy/policy"
)

func TestMain(m *testing.M) {
	guest.Init()
	m.Run()
}

func newBackend(t *testing.T, n clustertest.Namespace, opts Options) executor.Executor {
	opts.ScratchDir, opts.Namespace = Dir(t), cmp.Or(opts.Namespace, n.Name)
	opts.Kubeconfig, opts.Image = cmp.Or(opts.Kubeconfig, n.Kubeconfig), cmp.Or(opts.Image, clustertest.Debian)
	b := New(opts)
	t.Cleanup(func() { Check(t, b.Close()) })
	return b
}

var small = policy.Limits{Memory: 128 << 20, Disk: 64 << 20, Pids: 100}

func specFor(t *testing.T, root string) executor.Spec {
	return executor.Spec{Scope: Scope(t, root), Env: []string{"PATH=" + os.Getenv("PATH")}, Limits: small}
}

func refusal(t *testing.T, n clustertest.Namespace, opts Options) error {
	c, err := newBackend(t, n, opts).Start(t.Context(), specFor(t, Dir(t)))
	if err == nil {
		Check(t, c.Close())
	}
	return err
}

// box is a container that a test runs scripts in.
type box struct {
	executor.Container
	t    *testing.T
	root string
}

func start(t *testing.T, b executor.Executor, spec executor.Spec) box {
	t.Helper()
	c, err := b.Start(t.Context(), spec)
	Check(t, err)
	t.Cleanup(func() { Check(t, c.Close()) })
	return box{c, t, spec.Scope.Tops()[0]}
}

func (b box) sh(script string) string {
	b.t.Helper()
	var out bytes.Buffer
	exit, err := b.Run(b.t.Context(), executor.Command{Argv: []string{"sh", "-ec", script}, Dir: b.root, Stdout: &out, Stderr: &out})
	if Check(b.t, err); exit.Code != 0 {
		b.t.Fatalf("%s: exit code %d\n%s", script, exit.Code, out.String())
	}
	return out.String()
}

type onWrite func()

func (f onWrite) Write(p []byte) (int, error) {
	f()
	return len(p), nil
}

// disturb runs a script, and calls do once that has printed.
func (b box) disturb(script string, do func()) (executor.Exit, error) {
	return b.Run(b.t.Context(), executor.Command{Argv: []string{"sh", "-ec", script}, Dir: b.root, Stdout: onWrite(do)})
}

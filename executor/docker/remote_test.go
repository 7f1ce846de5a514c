//go:build linux

package docker

import (
	"crypto/rand"
	"errors"
	"os"
	"strings"
	"testing"
	"time"

	"understudy/executor"
	"understudy/executor/engine/enginetest"
	. "understudy/internal/dev/testkit"
	"understudy/policy"
)

func TestOnlyWhatChangedIsSentAndNothingDenied(t *testing.T) {
	link, root := enginetest.Through(t), Dir(t)
	secret, big := rand.Text(), strings.Repeat("bulk ", 200_000)
	Tree{"big": big, "sly": "old-text", "gone": "x", "kind/a": "x", ".env": secret, "secrets/a": secret, "later.txt": "x"}.Write(t, root)
	Shell(t, root, `ln .env linked; git init -q; git config http.extraHeader "$1"`, secret)
	time.Sleep(50 * time.Millisecond) // a file that has only just changed is always sent

	// Each call has a back end of its own, as each run of the command line has.
	first := start(t, newBackend(t, Options{Image: enginetest.Image()}), root)
	first.sh(`echo spoilt | tee big /tmp/note ~/note /.understudy/copy/index`)
	Check(t, first.Close())
	sent := link.Sent()
	Equal(t, strings.Contains(sent, secret), false)
	WantText(t, sent, "bulk bulk", "old-text")

	Shell(t, root, `cp -p sly ../time; printf new-text > sly; touch -r ../time sly; rm -r gone kind; echo file > kind; mv later.txt later.key`)
	second := start(t, newBackend(t, Options{Image: enginetest.Image()}), root)
	Equal(t, second.sh(`ls; wc -c < big; cat sly kind; ls -A ~; ! test -e /tmp/note`), "big\nkind\nsly\n1000000\nnew-textfile\n")
	if sent = link.Sent(); len(sent) > 50_000 || !strings.Contains(sent, "new-text") || strings.Contains(sent, secret) {
		t.Fatalf("the second call sent %d bytes", len(sent))
	}
	second.sh(`echo >> big`)
	changed, err := second.changed()
	Check(t, err)
	Equal(t, changed, []string{"big"})
}

func TestASnapshotGoesWhenTheDenyRulesChange(t *testing.T) {
	enginetest.Far(t)
	home, err := os.UserHomeDir() // under root, the image has that too, and it is private
	Check(t, err)
	root, err := os.MkdirTemp(home, "")
	Check(t, err)
	defer os.RemoveAll(root)
	Tree{"prod.txt": "x"}.Write(t, root)
	opts, e := Options{Options: executor.Options{ScratchDir: Dir(t)}, Image: enginetest.Image()}, enginetest.Connect(t)
	first := start(t, New(opts), root)
	first.sh(`test -f prod.txt`)
	about, err := e.ContainerInspect(t.Context(), calls(t, opts.ScratchDir)[0])
	Check(t, err)
	Check(t, first.Close())

	deny, err := policy.ParseDeny([]string{"prod.txt"})
	Check(t, err)
	second, err := New(opts).Start(t.Context(), executor.Spec{Scope: policy.NewScope(policy.Rules{Roots: Scope(t, root).Roots(), Deny: deny})})
	Check(t, err)
	Check(t, second.Close())
	_, err = e.ImageInspect(t.Context(), about.Image) // the skeleton, which goes only with its snapshots
	WantError(t, err, "No such image")
}

func TestAnEngineThatGoesAwayYieldsNoChange(t *testing.T) {
	link, root := enginetest.Through(t), Dir(t)
	opts := Options{Options: executor.Options{ScratchDir: Dir(t)}, Image: enginetest.Image()}
	backend := New(opts)
	b := start(t, backend, root)
	_, err := b.Run(t.Context(), executor.Command{Argv: []string{"sh", "-c", `touch half; echo go; sleep 600`}, Dir: root, Stdout: onWrite(link.Cut)})
	WantError(t, err, "has stopped answering; start it")
	Equal(t, errors.Is(err, executor.ErrLost), true)
	_, err = b.changed()
	WantError(t, err, "has stopped answering")
	WantError(t, b.Close(), "has stopped answering")
	_, err = backend.Start(t.Context(), executor.Spec{Scope: Scope(t, root)})
	WantError(t, err, "has stopped answering")

	link.Mend()
	left := calls(t, opts.ScratchDir)[0]
	start(t, backend, root).sh(`! test -e half`)
	start(t, New(opts), root)
	containers, _ := onEngine(t, enginetest.Connect(t), left)
	Equal(t, containers, 0)
}

type onWrite func()

func (f onWrite) Write(p []byte) (int, error) {
	f()
	return len(p), nil
}

func TestWhatTheEngineLacksIsNamed(t *testing.T) {
	enginetest.Far(t)
	for want, opts := range map[string]Options{
		"run `docker pull absent:1`":           {Image: "absent:1"},
		"set sandbox.image to understudy-rust": {Image: "rust"},
		"run `understudy images build base`":   {},
		"invalid reference format":             {Image: "Not An Image"},
		`no runtime "absent", only [`:          {Runtime: "absent"},
		"set sandbox.staging to auto or copy":  {Image: enginetest.Image(), Options: executor.Options{Staging: executor.Overlay}},
	} {
		_, err := newBackend(t, opts).Start(t.Context(), executor.Spec{Scope: Scope(t, Dir(t))})
		WantError(t, err, want)
	}
	t.Setenv("DOCKER_HOST", "unix://"+os.DevNull+"/absent")
	_, err := newBackend(t, Options{}).Start(t.Context(), executor.Spec{Scope: Scope(t, Dir(t))})
	Equal(t, errors.Is(err, executor.ErrUnavailable), true)
}

package engine_test

import (
	"net"
	"net/http"
	"net/http/httptest"
	"os"
	"strings"
	"testing"

	"understudy/executor/engine"
	"understudy/executor/engine/enginetest"
	"understudy/images"
	. "understudy/internal/dev/testkit"
)

func TestOnlyTheNearEngineSharesTheDisk(t *testing.T) {
	enginetest.Near(t)
	Equal(t, enginetest.Connect(t).SharesDisk(), true)
	enginetest.Far(t)
	Equal(t, enginetest.Connect(t).SharesDisk(), false)
}

func TestAContextOfTheRealCLIWorks(t *testing.T) {
	enginetest.Far(t)
	NeedPrograms(t, "docker")
	t.Setenv("DOCKER_CONFIG", Dir(t))
	Shell(t, os.Getenv("DOCKER_CERT_PATH"), `docker context create far --docker "host=$DOCKER_HOST,ca=ca.pem,cert=cert.pem,key=key.pem"; docker context use far`)
	host := os.Getenv("DOCKER_HOST")
	for _, name := range []string{"DOCKER_HOST", "DOCKER_CONTEXT", "DOCKER_TLS_VERIFY", "DOCKER_CERT_PATH"} {
		t.Setenv(name, "")
	}
	t.Setenv("DOCKER_CONTEXT", "far")
	Equal(t, enginetest.Connect(t).Host, host)
}

// The stand-in for ssh finds a program on PATH, as a ProxyCommand does, and runs the remote command here.
func TestSSHIsNeverAProjects(t *testing.T) {
	enginetest.Near(t)
	NeedPrograms(t, "docker")
	root, tools := Dir(t), Dir(t)
	Tree{"ssh": Executable + "#!/bin/sh\nexit 1", "docker": Executable + "#!/bin/sh\nexit 1"}.Write(t, root)
	t.Chdir(root)
	Tree{"ssh": Executable + "#!/bin/sh\necho \"in $(pwd -P):\" \"$@\" > \"$0.args\"; shift $(($# - 1)); exec sh -c \"$1\""}.Write(t, tools)
	t.Setenv("PATH", root+":"+tools+":"+os.Getenv("PATH"))
	t.Setenv("DOCKER_HOST", strings.Replace(os.Getenv("DOCKER_HOST"), "unix://", "ssh://me@box.invalid:2222", 1))
	e, err := engine.Connect(t.Context(), Scope(t, root))
	Check(t, err)
	defer e.Close()
	Equal(t, e.SharesDisk(), false)
	WantText(t, ReadTree(t, tools)["ssh.args"], "in /: ", "-l me -p 2222", "-- box.invalid docker")
}

func TestARefusedLoginIsToldInSSHsWords(t *testing.T) {
	tools := Dir(t)
	Tree{"ssh": Executable + "#!/bin/sh\nread request; echo 'Permission denied' >&2; exit 255"}.Write(t, tools)
	t.Setenv("PATH", tools)
	t.Setenv("DOCKER_HOST", "ssh://box.invalid")
	_, err := engine.Connect(t.Context(), Scope(t, Dir(t)))
	WantError(t, err, "set DOCKER_HOST (Permission denied)")
}

func TestFailuresNameTheNextStep(t *testing.T) {
	old := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) { w.Header().Set("Api-Version", "1.40") }))
	defer old.Close()
	t.Chdir(Dir(t))
	t.Setenv("DOCKER_TLS_VERIFY", "")
	cases := map[string]string{
		"unix://absent":                         "no engine answers at unix://absent; start Docker",
		"tcp://" + old.Listener.Addr().String(): "speaks API 1.40, and 1.41 is the least",
		"ssh://me:secret@box.invalid":           "check DOCKER_HOST",
	}
	if os.Geteuid() != 0 {
		l, err := net.Listen("unix", "shut")
		Check(t, err)
		defer l.Close()
		Check(t, os.Chmod("shut", 0))
		cases["unix://shut"] = "may not open the engine's socket"
	}
	for host, want := range cases {
		t.Setenv("DOCKER_HOST", host)
		_, err := engine.Connect(t.Context(), Scope(t))
		WantError(t, err, want)
		Equal(t, strings.Contains(err.Error(), "secret"), false)
	}
}

// The builds that succeed need packages and time, so .ci/stack runs them.
func TestAFailedBuildIsAnError(t *testing.T) {
	enginetest.Far(t)
	var said strings.Builder
	base, packages := enginetest.Image(), "absent"
	err := enginetest.Connect(t).Build(t.Context(), images.All()[0], engine.BuildOptions{
		Args: map[string]*string{"BASE": &base, "PACKAGES": &packages}, Network: "none", Progress: func(text string) { said.WriteString(text) },
	})
	WantError(t, err, "understudy-base was not built", "non-zero code")
	WantText(t, said.String(), "Step 1/", "Unable to locate package absent")
}

package sandbox_test

import (
	"encoding/pem"
	"fmt"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"testing"

	. "understudy/internal/dev/testkit"
	"understudy/internal/sandbox/sandboxtest"
)

// prints returns a program that does.
func prints(words string) string { return Executable + "#!/bin/sh\necho " + words }

func TestMiseChoosesByTheCommandsFolder(t *testing.T) {
	need(t, []string{"conda"})
	home := Dir(t)
	t.Setenv("HOME", home)
	installs := home + "/.local/share/mise/installs/node/"
	Tree{"18.0.0/bin/node": prints("18"), "20.0.0/bin/node": prints("20"), "22.0.0/bin/node": prints("22")}.Write(t, installs)
	Tree{".config/mise/config.toml": "[tools]\nnode = '18.0.0'\n[env]\nTOKEN = 'SECRET'\n"}.Write(t, home)
	Shell(t, home, `MISE_OFFLINE=1 mise reshim`)
	t.Setenv("PATH", installs+"18.0.0/bin:"+os.Getenv("PATH")) // as `mise activate` leaves it for a server
	p := sandboxtest.New(t, "", Tree{"a/mise.toml": "[tools]\nnode = '20.0.0'\n", "b/.tool-versions": "nodejs 22.0.0\n"})
	passes(t, p, `test "$(node; cd a; node; cd ../b; node)" = "$(printf '18\n20\n22')" && ! grep SECRET ~/.config/mise/config.toml`)
}

func TestAGoWorkspaceAboveTheProjectHolds(t *testing.T) {
	NeedPrograms(t, "go")
	p := sandboxtest.New(t, "", Tree{"go.mod": "module a\n"})
	above := filepath.Dir(p.Root)
	Tree{"go.work": "go 1.21\nuse ./" + filepath.Base(p.Root) + "\nuse ./sibling\n", "sibling/go.mod": "module b\n"}.Write(t, above)
	passes(t, p, `test "$(go env GOWORK)" = `+above+`/go.work`)
	result, err := p.Sandbox.Run(t.Context(), p.Scope, "test", sh(`go list -m`))
	Check(t, err)
	WantText(t, fmt.Sprint(result.Hints), above+"/sibling", "sandbox.mounts")
}

func TestAClassicSnapRunsWithoutItsDaemon(t *testing.T) {
	snap := Dir(t) + "/snap"
	Tree{
		"bin/tool": Link + "/usr/bin/snap", "bin/tool.fmt": Link + "/usr/bin/snap", "bin/toolfmt": Link + "tool.fmt", "tool/current": Link + "7",
		"tool/7/meta/snap.yaml": "confinement: classic\napps:\n  tool: {command: bin/tool}\n  fmt: {command: bin/fmt}\n",
		"tool/7/bin/tool":       prints("tool"), "tool/7/bin/fmt": prints("fmt"),
	}.Write(t, snap)
	t.Setenv("PATH", os.Getenv("PATH")+":"+snap+"/bin")
	passes(t, sandboxtest.New(t, "", nil), `test "$(tool)$(toolfmt)" = toolfmt`)
}

func TestTheHostsAuthoritiesAreTrusted(t *testing.T) {
	NeedPrograms(t, "curl")
	server := httptest.NewTLSServer(http.NotFoundHandler())
	defer server.Close()
	dir := Dir(t)
	certificate := pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: server.Certificate().Raw})
	key := pem.EncodeToMemory(&pem.Block{Type: "PRIVATE KEY", Bytes: []byte("not for a container")})
	Tree{"company.pem": string(key) + string(certificate)}.Write(t, dir)
	t.Setenv("CURL_CA_BUNDLE", dir+"/company.pem")
	p := sandboxtest.New(t, fmt.Sprintf("sandbox: {allow_hosts: [%q]}", server.Listener.Addr()), nil)
	passes(t, p, `curl -sS `+server.URL+` && ! grep KEY "$CURL_CA_BUNDLE"`)
}

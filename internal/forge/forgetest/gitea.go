package forgetest

import (
	"fmt"
	"net"
	"net/http"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"
	"time"

	gitea "gitea.dev/sdk"

	"understudy/internal/dev/testkit"
)

// Gitea is a real one.
type Gitea struct {
	URL     string
	t       testing.TB
	dir     string
	program string
}

const giteaSettings = `RUN_MODE = prod
I_AM_BEING_UNSAFE_RUNNING_AS_ROOT = true
[server]
HTTP_ADDR = %[1]s
HTTP_PORT = %[2]d
ROOT_URL = http://%[1]s:%[2]d/
DISABLE_SSH = true
OFFLINE_MODE = true
[database]
DB_TYPE = sqlite3
SQLITE_JOURNAL_MODE = WAL
SQLITE_TIMEOUT = 60000
[security]
INSTALL_LOCK = true
[webhook]
ALLOWED_HOST_LIST = loopback, 10.78.0.0/24
[cron.update_checker]
ENABLED = false
[log]
LEVEL = Warn
`

// StartGitea runs the program at TEST_GITEA until the test ends. Its webhooks may go to loopback, and to the services of .ci/cluster.
func StartGitea(t testing.TB, ip string) *Gitea {
	g := &Gitea{t: t, dir: testkit.Dir(t), program: os.Getenv("TEST_GITEA")}
	if g.program == "" {
		testkit.Absent(t, "TEST_GITEA names no gitea; see .ci/install")
	}
	port := FreePort(t)
	g.URL = fmt.Sprint("http://", ip, ":", port)
	testkit.Tree{"app.ini": fmt.Sprintf(giteaSettings, ip, port)}.Write(t, g.dir)
	g.run("migrate")
	server := g.command("web")
	testkit.Check(t, server.Start())
	t.Cleanup(func() {
		_ = server.Process.Signal(os.Interrupt)
		_ = server.Wait()
	})
	for deadline := time.Now().Add(2 * time.Minute); time.Now().Before(deadline); time.Sleep(100 * time.Millisecond) {
		if answer, err := http.Get(g.URL + "/api/healthz"); err == nil {
			testkit.Check(t, answer.Body.Close())
			return g
		}
	}
	t.Fatal("Gitea did not start")
	return nil
}

// FreePort returns one of loopback that nothing listens on.
func FreePort(t testing.TB) int {
	l, err := net.Listen("tcp", "127.0.0.1:0")
	testkit.Check(t, err)
	defer l.Close()
	return l.Addr().(*net.TCPAddr).Port
}

func (g *Gitea) command(args ...string) *exec.Cmd {
	cmd := exec.Command(g.program, append([]string{"--work-path", g.dir, "--config", filepath.Join(g.dir, "app.ini")}, args...)...)
	cmd.Dir, cmd.Env = g.dir, append(os.Environ(), "HOME="+g.dir)
	return cmd
}

func (g *Gitea) run(args ...string) string {
	printed, err := g.command(args...).CombinedOutput()
	if err != nil {
		g.t.Fatalf("gitea %s: %v\n%s", args[0], err, printed)
	}
	return string(printed)
}

// User adds an account, and returns its client and its token.
func (g *Gitea) User(login string) (*gitea.Client, string) {
	g.run("admin", "user", "create", "--username", login, "--random-password", "--email", login+"@example.com", "--must-change-password=false")
	words := strings.Fields(g.run("admin", "user", "generate-access-token", "--username", login, "--scopes", "all", "--raw"))
	token := words[len(words)-1]
	client, err := gitea.NewClient(g.URL, gitea.SetToken(token))
	testkit.Check(g.t, err)
	return client, token
}

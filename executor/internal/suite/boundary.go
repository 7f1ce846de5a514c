package suite

import (
	"fmt"
	"net"
	"os"
	"path/filepath"
	"strconv"
	"strings"

	. "understudy/internal/dev/testkit"
	"understudy/policy"
)

func hostIsNeverWritten(r *rig) {
	files := Tree{"a": "one", "dir/b": "two"}
	r.start(files)
	outside := filepath.Dir(r.root) + "/beside"
	r.sh(`echo changed > a; rm -r dir; echo new > c; echo x > "$1"; echo x > "$HOME/understudy-suite"`, outside)
	for _, path := range []string{"/usr/new", "/etc/new", "/new", "/etc/passwd", "/proc/sys/kernel/hostname"} {
		r.refused(`echo x > "$1"`, path)
	}
	r.diff()
	Check(r, r.box.Close())
	WantTree(r, r.root, files)
	for _, path := range []string{outside, os.Getenv("HOME") + "/understudy-suite"} {
		if _, err := os.Lstat(path); err == nil {
			r.Errorf("%s was written on the host", path)
		}
	}
}

func noPrivileges(r *rig) {
	want := os.Geteuid()
	if want == 0 { // under root, the workload is the project's owner
		want = 4321
		Check(r, os.Chown(r.root, want, want))
	}
	r.start(nil)
	if os.Getenv("TEST_DOCKER_ROOTLESS") != "" { // such an engine's user 0 is this user
		want = 0
	}
	Equal(r, r.sh(`id -u; touch mine "$HOME/mine" /tmp/mine`), strconv.Itoa(want)+"\n")
	status := r.sh(`cat /proc/self/status`)
	for _, set := range []string{"Inh", "Prm", "Eff", "Bnd", "Amb"} {
		WantText(r, status, "Cap"+set+":\t0000000000000000")
	}
	WantText(r, status, "NoNewPrivs:\t1", "Seccomp:\t2")
	r.refused(`unshare -Ur true`) // only the seccomp filter stops this
	r.refused(`mount -t tmpfs none /tmp`)
	r.refused(`mknod /tmp/disk b 8 0`)
	for _, kind := range []string{"pid", "ipc", "uts", "net", "mnt"} {
		host, err := os.Readlink("/proc/self/ns/" + kind)
		Check(r, err)
		if strings.TrimSpace(r.sh(`readlink /proc/self/ns/`+kind)) == host {
			r.Errorf("the %s namespace is the host's", kind)
		}
	}
}

func deniedPathsAreAbsent(r *rig) {
	Tree{
		".env": "SECRET", "app/.ENV.local": "SECRET", "app/tls.pem": "SECRET", ".ssh/config": "SECRET",
		"secrets/deep/.env.example": "SECRET", "odd\n\xff,:/id_rsa": "SECRET", "state/db": "SECRET",
		"alias": Link + ".env", ".env.example": "fine", "app/cacert.pem": "fine", "keys/open.txt": "fine", "keys/shut.txt": "SECRET",
	}.Write(r, r.root)
	Check(r, os.Link(r.root+"/secrets/deep/.env.example", r.root+"/app/notes.txt"))
	deny, err := policy.ParseDeny([]string{"keys", "!keys/open.txt"})
	Check(r, err)
	r.scope = policy.NewScope(policy.Rules{Roots: r.scope.Roots(), Deny: deny, Hidden: []string{r.root + "/state"}})
	r.start(nil)
	Equal(r, r.sh(`find . -type f | LC_ALL=C sort; grep -rl SECRET . || true`), "./.env.example\n./app/cacert.pem\n./keys/open.txt\n")
	for _, path := range []string{".env", "alias", "app/notes.txt", "secrets", "state"} {
		r.refused(`test -e "$1"`, path)
	}
}

// maskFollowsTheHost checks that no cache outlives a change to the tree.
func maskFollowsTheHost(r *rig) {
	r.start(Tree{"a/b/c/plain": "x"})
	for i, name := range []string{"a/b/c/.env", "a/b/new/x.key", "a/id_rsa"} {
		r.start(Tree{name: "SECRET", fmt.Sprint("a/b/c/seen", i): "x"})
		r.sh(`test -f "$1" && ! grep -r SECRET .`, fmt.Sprint("a/b/c/seen", i))
	}
	Check(r, os.Link(r.root+"/a/id_rsa", r.root+"/a/b/copy"))
	r.start(nil)
	r.refused(`grep -r SECRET .`)
}

func gitHasNoCredentials(r *rig) {
	NeedPrograms(r, "git")
	Tree{"a": "one", ".env": "x"}.Write(r, r.root)
	Shell(r, r.root, `git init -q; git add .; git commit -qm first
		git remote add origin https://me:TOKEN@git.invalid/repo.git
		git config http.extraHeader 'Authorization: TOKEN'
		git config url.https://TOKEN@git.invalid/.insteadOf https://git.invalid/
		git init -q --bare .git/modules/sub; git -C .git/modules/sub config credential.helper '!echo TOKEN'`)
	r.start(nil)
	r.refused(`grep -r TOKEN .`)
	Equal(r, r.sh(`git remote get-url origin; git log --format=%s; git status --short`), "https://git.invalid/repo.git\nfirst\n")
	Equal(r, written(r.diff()), Tree{})
}

func hostIsOutOfSight(r *rig) {
	home := Dir(r)
	Tree{".aws/credentials": "SECRET", "notes": "SECRET", "bin/tool": Executable + "echo works", "bin/tool.key": "SECRET"}.Write(r, home)
	Tree{"beside": "SECRET"}.Write(r, filepath.Dir(r.root))
	r.Setenv("HOME", home)
	r.Setenv("PATH", home+":"+home+"/bin:"+os.Getenv("PATH"))
	r.Setenv("SERVER_TOKEN", "SECRET")
	r.start(Tree{"out": Link + "../beside"})
	absent := []string{"/etc/ssh", "/run/docker.sock", home + "/notes"}
	if !r.inImage() {
		Equal(r, r.sh(`sh "$(command -v tool)"`), "works\n")
		absent = append(absent, "/etc/shadow", "/run", "/var/run", "/var/lib")
	}
	if r.kind.Backend == "embedded" { // an engine shows it, read-only
		absent = append(absent, "/sys/fs")
	}
	r.refused(`grep -Rs SECRET .. "$HOME" /proc/[0-9]*/environ`)
	r.refused(`env | grep SECRET`)
	for _, path := range absent {
		r.refused(`test -e "$1"`, path)
	}
}

func noNetworkOrSockets(r *rig) {
	NeedPrograms(r, "perl")
	tcp, err := net.Listen("tcp", "127.0.0.1:0")
	Check(r, err)
	defer tcp.Close()
	r.Chdir(r.root) // a socket's path must be short
	unix, err := net.Listen("unix", "service.sock")
	Check(r, err)
	defer unix.Close()
	const dial = `perl -MIO::Socket -e 'IO::Socket::INET->new($ARGV[0]) or IO::Socket::UNIX->new($ARGV[0]) or exit 1' "$1"`
	r.start(nil)
	for _, address := range []string{tcp.Addr().String(), "service.sock"} {
		Shell(r, r.root, dial, address)
		r.refused(dial, address)
	}
	if r.kind.Backend != "kubernetes" { // a pod has a route, on which the cluster lets nothing pass
		Equal(r, r.sh(`awk 'NR > 1' /proc/net/route`), "")
	}
	r.sh(`perl -MIO::Socket -e '$s = IO::Socket::INET->new(Listen => 1, LocalAddr => "localhost") or die; IO::Socket::INET->new("localhost:" . $s->sockport) or die'`)
}

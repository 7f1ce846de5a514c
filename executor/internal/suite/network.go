package suite

import (
	"fmt"
	"io"
	"net"
	"net/http"
	"net/http/httptest"
	"slices"
	"strings"
	"sync/atomic"

	"understudy/executor"
	. "understudy/internal/dev/testkit"
	"understudy/policy"
)

// echoServer answers with the request's body, or else "hello".
type echoServer struct {
	address  string
	requests atomic.Int32
}

func (r *rig) serve(ip string) *echoServer {
	l, err := net.Listen("tcp", ip+":0")
	Check(r, err)
	s := &echoServer{address: l.Addr().String()}
	server := &httptest.Server{Listener: l, Config: &http.Server{Handler: http.HandlerFunc(func(w http.ResponseWriter, req *http.Request) {
		s.requests.Add(1)
		if body, _ := io.ReadAll(req.Body); len(body) > 0 {
			_, _ = w.Write(body)
		} else {
			fmt.Fprint(w, "hello")
		}
	})}}
	server.Start()
	r.Cleanup(server.Close)
	return s
}

func (r *rig) hosts(entries ...string) policy.Hosts {
	hosts, err := policy.ParseHosts(entries)
	Check(r, err)
	return hosts
}

func onlyAllowedHostsAreReached(r *rig) {
	NeedPrograms(r, "curl")
	allowed, local, other := r.serve("127.0.0.2"), r.serve("127.0.0.1"), r.serve("127.0.0.2")
	localName := strings.Replace(local.address, "127.0.0.1", "localhost", 1)
	r.spec.Hosts = r.hosts(allowed.address, localName)
	r.start(nil)
	Equal(r, r.sh(`curl -sS "$1"; curl -sS --proxytunnel "$1"; curl -sS "$2"`, allowed.address, localName), "hellohellohello")
	r.sh(`head -c 3000000 /dev/urandom > /tmp/big; curl -sS --proxytunnel --data-binary @/tmp/big "$1" | cmp - /tmp/big`, allowed.address)

	exit, said := r.run(`curl -s "$1"; curl -s --proxytunnel "$1" || curl -s --noproxy '*' "$1" || curl -s https://unlisted.invalid ||
		curl -s --noproxy '*' direct.invalid`, other.address)
	WantText(r, said, "refused by understudy")
	Equal(r, other.requests.Load(), 0)
	if len(exit.Refused) != 3 || !hasRefusal(exit, other.address) || !hasRefusal(exit, "unlisted.invalid:443") ||
		!hasRefusal(exit, "direct.invalid") {
		r.Fatalf("refused: %v", exit.Refused)
	}
}

func aProgramNeedNotKnowOfAnyProxy(r *rig) {
	NeedPrograms(r, "curl")
	company := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, req *http.Request) {
		if conn, rest, err := http.NewResponseController(w).Hijack(); err == nil {
			defer conn.Close()
			fmt.Fprint(conn, "HTTP/1.1 200 OK\r\n\r\n")
			_, _ = http.ReadRequest(rest.Reader)
			fmt.Fprintln(conn, "HTTP/1.0 200 OK\r\n\r\n"+req.Host)
		}
	}))
	defer company.Close()
	r.Setenv("HTTPS_PROXY", "http://me:PASSWORD@"+company.Listener.Addr().String())
	r.spec.Hosts = r.hosts("a.invalid", "*.b.invalid:8080")
	r.start(nil)
	Equal(r, r.sh(`curl -sS --noproxy '*' a.invalid x.b.invalid:8080`), "a.invalid:80\nx.b.invalid:8080\n")
	r.refused(`curl -sS --noproxy '*' a.invalid:8080`)
	r.refused(`env | grep PASSWORD`)
}

func lookupsAreListedWithNoProxy(r *rig) {
	NeedPrograms(r, "curl")
	r.start(nil)
	exit, _ := r.run(`env | grep -i _proxy= || curl -s https://wanted.invalid`)
	Equal(r, exit.Code, 6) // no such host
	Equal(r, hasRefusal(exit, "wanted.invalid"), true)
}

func setupRunsOnceAndIsNoChange(r *rig) {
	NeedPrograms(r, "curl", "git")
	registry, home := r.serve("127.0.0.2"), Dir(r)
	Tree{"go/pkg/mod/old": ""}.Write(r, home)
	r.setHome(home)
	files := Tree{"lock": "1", "src/main": "mine", "node_modules/stale": "", ".gitignore": "node_modules/"}
	files.Write(r, r.root)
	Shell(r, r.root, `git init -q; git add .`)
	r.spec.Setup = append(r.spec.Setup, r.step(`rm -r node_modules src; mkdir node_modules src; curl -sS `+registry.address+` > node_modules/dep
		cat lock >> node_modules/dep; echo generated > src/gen; echo theirs > src/main; mkdir -p ~/go/pkg/mod; touch ~/go/pkg/mod/new ~/tool`),
		r.step(`cp node_modules/dep ~/second`))
	r.spec.Setup[0].Hosts = r.hosts(registry.address)

	r.start(nil)
	WantText(r, strings.Join(r.box.Info().Warnings, "\n"), "sandbox.setup ran", "1 file of the project", "src/main")
	WantTree(r, r.root, files)
	r.start(Tree{"src/main": "edited"})
	cached := "new\nold\n"
	if r.inImage() {
		cached = "new\n"
	}
	Equal(r, r.sh(`cat node_modules/* src/* ~/second; ls ~/go/pkg/mod; rm ~/tool`), "hello1generated\neditedhello1"+cached)
	r.refused(`curl -s ` + registry.address) // the step's hosts are its own
	r.sh(`echo x | tee node_modules/dep src/gen src/new`)
	Equal(r, written(r.diff()), Tree{"src/new": "x\n"})
	Equal(r, registry.requests.Load(), 1)

	r.start(Tree{"lock": "2"})
	Equal(r, r.sh(`cat node_modules/dep ~/tool`), "hello2")
	r.start(Tree{"src/gen": "mine now"}) // no output may hide a file of the project
	Equal(r, r.sh(`cat src/gen`), "mine now")
}

func hasRefusal(exit executor.Exit, host string) bool {
	return slices.ContainsFunc(exit.Refused, func(r executor.Refusal) bool { return r.Host == host && r.Why == executor.NotListed })
}

func aGatewayServesOneCommand(r *rig) {
	NeedPrograms(r, "curl")
	other := r.serve("127.0.0.2")
	r.start(nil)
	var out strings.Builder
	_, err := r.box.Run(r.Context(), executor.Command{
		Argv: []string{"sh", "-c", `curl -s "$URL/$HOME"; curl -s -x "$URL" "$0"`, other.address}, Dir: r.root, Stdout: &out,
		Env:     []string{"URL=" + executor.GatewayURL, "HOME=path"},
		Gateway: http.HandlerFunc(func(w http.ResponseWriter, req *http.Request) { fmt.Fprintln(w, "served", req.URL.Path) }),
	})
	Check(r, err)
	WantText(r, out.String(), "served /path\n", "refused by understudy")
	Equal(r, other.requests.Load(), 0)
	r.refused(`curl -s "$1"`, executor.GatewayURL)
}

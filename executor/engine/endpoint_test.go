package engine

import (
	"crypto/sha256"
	"fmt"
	"net"
	"testing"

	"github.com/docker/go-connections/tlsconfig"

	. "understudy/internal/dev/testkit"
)

func TestTheEngineIsFoundAsTheCLIFindsIt(t *testing.T) {
	dir := Dir(t)
	t.Chdir(dir) // a socket's path must be short
	for _, name := range []string{"DOCKER_HOST", "DOCKER_CONTEXT", "DOCKER_TLS", "DOCKER_TLS_VERIFY", "DOCKER_CERT_PATH"} {
		t.Setenv(name, "")
	}
	t.Setenv("DOCKER_CONFIG", dir)
	want := func(host string, tls *tlsconfig.Options) {
		t.Helper()
		at, err := locate([]string{"absent", "stale", "live"})
		Check(t, err)
		Equal(t, at.host, host)
		Equal(t, fmt.Sprint(at.tls), fmt.Sprint(tls))
	}
	want("unix://absent", nil)
	Tree{"stale": ""}.Write(t, dir)
	want("unix://stale", nil)
	l, err := net.Listen("unix", "live")
	Check(t, err)
	defer l.Close()
	want("unix://live", nil)

	id := fmt.Sprintf("%x", sha256.Sum256([]byte("work")))
	Tree{
		"config.json":                           `{"auths": {}, "currentContext": "work"}`,
		"contexts/meta/" + id + "/meta.json":    `{"Name": "work", "Endpoints": {"docker": {"Host": "tcp://work.test:2376"}}}`,
		"contexts/tls/" + id + "/docker/ca.pem": "",
	}.Write(t, dir)
	want("tcp://work.test:2376", &tlsconfig.Options{CAFile: dir + "/contexts/tls/" + id + "/docker/ca.pem", ExclusiveRootPools: true})
	t.Setenv("DOCKER_CONTEXT", "default")
	want("unix://live", nil)
	t.Setenv("DOCKER_CONTEXT", "gone")
	_, err = locate(nil)
	WantError(t, err, `context "gone"`, "docker context use")

	t.Setenv("DOCKER_HOST", "box.test")
	want("tcp://box.test:2375", nil)
	t.Setenv("DOCKER_TLS_VERIFY", "1")
	want("tcp://box.test:2376", &tlsconfig.Options{ExclusiveRootPools: true})
}

// Package enginetest points a test at the real engines that were started for the tests. No other is ever used.
package enginetest

import (
	"io"
	"net"
	"os"
	"strings"
	"sync"
	"sync/atomic"
	"testing"

	"understudy/executor/engine"
	"understudy/internal/dev/testkit"
)

func use(t testing.TB, variable string) {
	t.Helper()
	if os.Getenv(variable) == "" || Image() == "" {
		testkit.Absent(t, variable+" and TEST_DOCKER_IMAGE name no engine and image to test on; see .ci/engines")
	}
	t.Setenv("DOCKER_HOST", os.Getenv(variable))
	for _, name := range []string{"DOCKER_TLS", "DOCKER_TLS_VERIFY", "DOCKER_API_VERSION"} {
		t.Setenv(name, "")
	}
}

// Image names a Debian image with git and curl, which both engines have.
func Image() string { return os.Getenv("TEST_DOCKER_IMAGE") }

// Near selects the engine that shares this machine's disk.
func Near(t testing.TB) {
	t.Helper()
	use(t, "TEST_DOCKER_HOST")
}

// Far selects the engine on TLS, which sees no temporary or home folder of this machine's.
func Far(t testing.TB) {
	t.Helper()
	use(t, "TEST_DOCKER_REMOTE")
	t.Setenv("DOCKER_TLS_VERIFY", "1")
	t.Setenv("DOCKER_CERT_PATH", os.Getenv("TEST_DOCKER_CERTS"))
}

// Connect returns a client of the engine that is selected.
func Connect(t testing.TB) *engine.Engine {
	t.Helper()
	e, err := engine.Connect(t.Context(), testkit.Scope(t))
	testkit.Check(t, err)
	t.Cleanup(func() { _ = e.Close() })
	return e
}

// Link is a plain TCP route to the near engine, which a test can read and cut.
type Link struct {
	listener net.Listener
	down     atomic.Bool

	mu    sync.Mutex
	sent  []byte
	conns []net.Conn
}

// Through selects the near engine, by way of a Link.
func Through(t testing.TB) *Link {
	t.Helper()
	Near(t)
	socket := strings.TrimPrefix(os.Getenv("DOCKER_HOST"), "unix://")
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	testkit.Check(t, err)
	l := &Link{listener: listener}
	t.Cleanup(func() { _ = listener.Close() })
	t.Setenv("DOCKER_HOST", "tcp://"+listener.Addr().String())
	go func() {
		for conn, err := listener.Accept(); err == nil; conn, err = listener.Accept() {
			go l.relay(conn, socket)
		}
	}()
	return l
}

func (l *Link) relay(client net.Conn, socket string) {
	defer client.Close()
	server, err := net.Dial("unix", socket)
	if err != nil {
		return
	}
	defer server.Close()
	l.mu.Lock()
	l.conns = append(l.conns, client)
	l.mu.Unlock()
	if l.down.Load() {
		return
	}
	go func() {
		_, _ = io.Copy(server, io.TeeReader(client, l))
		_ = server.Close()
	}()
	_, _ = io.Copy(client, server)
}

func (l *Link) Write(p []byte) (int, error) {
	l.mu.Lock()
	defer l.mu.Unlock()
	l.sent = append(l.sent, p...)
	return len(p), nil
}

// Sent returns what went to the engine since the last call.
func (l *Link) Sent() string {
	l.mu.Lock()
	defer l.mu.Unlock()
	sent := string(l.sent)
	l.sent = nil
	return sent
}

// Cut ends every connection, and each new one until Mend.
func (l *Link) Cut() {
	l.down.Store(true)
	l.mu.Lock()
	defer l.mu.Unlock()
	for _, conn := range l.conns {
		_ = conn.Close()
	}
}

// Mend undoes Cut.
func (l *Link) Mend() { l.down.Store(false) }

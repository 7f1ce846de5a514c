package mcp

import (
	"net/http"
	"regexp"
	"strings"
	"testing"
	"time"

	. "understudy/internal/dev/testkit"
)

func TestTheSessionThatWasIdleLongestMakesRoom(t *testing.T) {
	server, _ := newServerWith(t, "http: {rate_limit_per_min: 0, public: true}", nil)
	s, named := serveHTTP(t, server), regexp.MustCompile(sessionHeader+`:\[(\w+)\]`)
	open := func() (header string) {
		const hello = `{"jsonrpc":"2.0","id":1,"method":"initialize","params":{"protocolVersion":"2025-06-18","capabilities":{},"clientInfo":{"name":"t","version":"1"}}}`
		return sessionHeader + ": " + named.FindStringSubmatch(s.ask(http.MethodPost, "/mcp", strings.NewReader(hello)))[1]
	}
	used, idle := open(), open()
	for range maxSessions - 2 {
		open()
	}
	WantText(t, s.list(used), "status 200")
	newest := open()
	for !strings.Contains(s.list(idle), "status 404") {
		time.Sleep(time.Millisecond)
	}
	WantText(t, s.list(used), "status 200")
	WantText(t, s.list(newest), "status 200")
}

package mcp

import (
	"bytes"
	"encoding/json"
	"io"
	"net/http"

	"understudy/internal/config"
	"understudy/internal/httpguard"
)

// The JSON-RPC codes of a refused request.
const (
	codeRefused      = -32000
	codeUnauthorized = -32001
)

func newGuard(settings config.HTTP) *httpguard.Guard {
	return httpguard.New(settings, httpguard.Protocol{
		Refuse:  refuseEntry,
		Urgent:  endsWork,
		Headers: []string{sessionHeader, "Mcp-Protocol-Version"},
	})
}

func refuseEntry(w http.ResponseWriter, status int, message string) {
	if status == http.StatusUnauthorized {
		refuse(w, status, codeUnauthorized, message)
	} else {
		refuse(w, status, codeRefused, message)
	}
}

// endsWork reports whether a request only cancels a call or closes a session, which no limit should hold up.
func endsWork(r *http.Request) bool {
	if r.Method == http.MethodDelete || r.ContentLength <= 0 || r.ContentLength > 1024 {
		return r.Method == http.MethodDelete
	}
	body, _ := io.ReadAll(r.Body) // what is cut short is no JSON
	r.Body = io.NopCloser(bytes.NewReader(body))
	var message struct {
		Method string `json:"method"`
		ID     json.RawMessage
	}
	return json.Unmarshal(body, &message) == nil && message.Method == "notifications/cancelled" && message.ID == nil
}

package mcp

import (
	"context"
	"slices"
	"sync"
	"time"

	sdk "github.com/modelcontextprotocol/go-sdk/mcp"
)

const maxSessions = 1000

// limitSessions closes the session that has been idle longest to make room for another, since a client that vanishes leaves its own open.
func limitSessions(server *sdk.Server, limit int) sdk.Middleware {
	var mu sync.Mutex
	used := map[*sdk.ServerSession]time.Time{}
	note := func(session *sdk.ServerSession) (surplus *sdk.ServerSession) {
		mu.Lock()
		defer mu.Unlock()
		if used[session] = time.Now(); len(used) <= limit {
			return nil
		}
		open := slices.Collect(server.Sessions())
		for s, at := range used {
			if !slices.Contains(open, s) {
				delete(used, s)
			} else if surplus == nil || at.Before(used[surplus]) {
				surplus = s
			}
		}
		if len(used) <= limit {
			return nil
		}
		delete(used, surplus)
		return surplus
	}
	return func(next sdk.MethodHandler) sdk.MethodHandler {
		return func(ctx context.Context, method string, req sdk.Request) (sdk.Result, error) {
			if session, ok := req.GetSession().(*sdk.ServerSession); ok && session.ID() != "" {
				if surplus := note(session); surplus != nil {
					go surplus.Close() // it waits for any call of that session's
				}
			}
			return next(ctx, method, req)
		}
	}
}

// clientOf returns a session's id, and has the app told when that ends. On stdio, and with no sessions, it is "".
func (s *Server) clientOf(lifetime context.Context, session *sdk.ServerSession) string {
	id := session.ID()
	if _, isKnown := s.clients.LoadOrStore(id, true); id != "" && !isKnown {
		go func() {
			_ = session.Wait() // however it ends
			s.app.ClientLeft(lifetime, id)
			s.clients.Delete(id)
		}()
	}
	return id
}

package mcp

import (
	"bytes"
	"context"
	"crypto/rand"
	"net/http"
	"slices"
	"sync"

	"github.com/felixge/httpsnoop"
	"github.com/modelcontextprotocol/go-sdk/jsonrpc"
	sdk "github.com/modelcontextprotocol/go-sdk/mcp"
)

// exchangeHeader leads from a call to the HTTP request that brought it. The SDK passes on only the headers.
const exchangeHeader = "Understudy-Exchange"

// exchanges are the HTTP requests that are being answered. A call ends with its own, since no stream can be resumed.
type exchanges struct {
	mu   sync.Mutex
	open map[string]*exchange
}

type exchange struct {
	session   string
	ctx       context.Context
	end       context.CancelFunc
	calls     []jsonrpc.ID
	cancelled []jsonrpc.ID
}

// serve passes a request on, having first applied what it says of those before it.
func (all *exchanges) serve(next http.Handler, w http.ResponseWriter, r *http.Request, messages []jsonrpc.Message) {
	key, own := rand.Text(), &exchange{session: r.Header.Get(sessionHeader)}
	own.ctx, own.end = context.WithCancel(r.Context())
	defer own.end()
	r.Header.Set(exchangeHeader, key)
	all.begin(key, own, messages, r.Method == http.MethodDelete)
	defer func() {
		all.mu.Lock()
		defer all.mu.Unlock()
		delete(all.open, key)
	}()
	next.ServeHTTP(httpsnoop.Wrap(w, httpsnoop.Hooks{Write: func(write httpsnoop.WriteFunc) httpsnoop.WriteFunc {
		return func(event []byte) (int, error) {
			if all.answersACancelledCall(own, event) {
				return len(event), nil
			}
			return write(event)
		}
	}}), r)
}

func (all *exchanges) begin(key string, own *exchange, messages []jsonrpc.Message, endsSession bool) {
	var cancelled []jsonrpc.ID
	for _, msg := range messages {
		if id, cancels := cancelledBy(msg); cancels {
			cancelled = append(cancelled, id)
		} else if req, ok := msg.(*jsonrpc.Request); ok && req.IsCall() {
			own.calls = append(own.calls, req.ID)
		}
	}
	all.mu.Lock()
	defer all.mu.Unlock()
	for _, other := range all.open {
		if own.session == "" || other.session != own.session {
			continue
		}
		if other.cancelled = append(other.cancelled, common(cancelled, other.calls)...); endsSession {
			other.end()
		}
	}
	all.open[key] = own
}

func common(some, others []jsonrpc.ID) []jsonrpc.ID {
	return slices.DeleteFunc(slices.Clone(some), func(id jsonrpc.ID) bool { return !slices.Contains(others, id) })
}

// answersACancelledCall takes one server-sent event.
func (all *exchanges) answersACancelledCall(own *exchange, event []byte) bool {
	all.mu.Lock()
	cancelled := own.cancelled
	all.mu.Unlock()
	if len(cancelled) == 0 {
		return false
	}
	_, data, _ := bytes.Cut(event, []byte("data: "))
	msg, _ := jsonrpc.DecodeMessage(bytes.TrimSpace(data))
	response, isResponse := msg.(*jsonrpc.Response)
	return isResponse && slices.Contains(cancelled, response.ID)
}

// whenOver calls cancel once the client has hung up on a call, or ended its session. On stdio it never does.
func (all *exchanges) whenOver(extra *sdk.RequestExtra, cancel func()) (stop func() bool) {
	if extra == nil || extra.Header == nil {
		return func() bool { return false }
	}
	all.mu.Lock()
	defer all.mu.Unlock()
	if own, isOpen := all.open[extra.Header.Get(exchangeHeader)]; isOpen {
		return context.AfterFunc(own.ctx, cancel)
	}
	cancel()
	return func() bool { return false }
}

package mcp

import (
	"bufio"
	"bytes"
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"sync"
	"time"

	"github.com/modelcontextprotocol/go-sdk/jsonrpc"
	sdk "github.com/modelcontextprotocol/go-sdk/mcp"

	"understudy/internal/sys/bounded"
	"understudy/internal/text"
)

// drainTimeout bounds the wait for answers once input has ended. Calls have shorter limits of their own.
const drainTimeout = time.Hour

// ServeStdio serves one client until its input has ended and every request is
// answered. If ctx ends first, running calls are cancelled, and stage what they wrote.
func (s *Server) ServeStdio(ctx context.Context, in io.Reader, out io.Writer) error {
	conn := &lineConn{out: bounded.Writer(ctx, out), incoming: make(chan jsonrpc.Message), open: map[jsonrpc.ID]*due{}, closed: make(chan struct{})}
	conn.idle = sync.NewCond(&conn.mu)
	go conn.readLines(in)
	lifetime, cancel := context.WithCancel(ctx)
	defer func() { // jobs end with their client, and stage what they wrote
		cancel()
		resume := s.app.Drain()
		resume()
	}()
	if err := s.sdkServer(lifetime, &clientRoots{}).Run(ctx, conn); ctx.Err() == nil {
		return err
	}
	return nil
}

// lineConn is JSON-RPC by lines. The SDK's own drops the answers that are still
// due when input ends, and ends the session on a line that is not JSON.
type lineConn struct {
	incoming chan jsonrpc.Message
	closed   chan struct{}
	once     sync.Once

	writing sync.Mutex
	out     io.Writer

	takesBatches bool

	mu   sync.Mutex
	idle *sync.Cond          // signalled when open shrinks
	open map[jsonrpc.ID]*due // requests not yet answered
}

// due is an answer that is owed.
type due struct {
	cancelled bool
	in        *batch // or nil
}

// batch gathers the answers that go out on one line.
type batch struct {
	waiting int
	answers [][]byte
}

// add takes an answer, or nil for none. It returns the line once that is complete and has any.
func (b *batch) add(answer []byte) []byte {
	if b.waiting--; answer != nil {
		b.answers = append(b.answers, answer)
	}
	if b.waiting > 0 || len(b.answers) == 0 {
		return nil
	}
	return fmt.Appendf(nil, "[%s]", bytes.Join(b.answers, []byte{','}))
}

func (c *lineConn) Connect(context.Context) (sdk.Connection, error) { return c, nil }
func (c *lineConn) SessionID() string                               { return "" }

func (c *lineConn) Close() error {
	c.once.Do(func() { close(c.closed) })
	return nil
}

func (c *lineConn) Read(ctx context.Context) (jsonrpc.Message, error) {
	select {
	case msg := <-c.incoming:
		return msg, nil
	case <-c.closed:
		return nil, io.EOF
	case <-ctx.Done():
		return nil, ctx.Err()
	}
}

func (c *lineConn) Write(_ context.Context, msg jsonrpc.Message) error {
	line, err := jsonrpc.EncodeMessage(msg)
	if response, ok := msg.(*jsonrpc.Response); ok {
		defer c.settle(response.ID)
		line = c.lineFor(response.ID, line)
	}
	if err != nil {
		return err
	}
	return c.writeLine(line)
}

// lineFor returns what is to be sent for an answer, which may be nothing.
func (c *lineConn) lineFor(id jsonrpc.ID, answer []byte) []byte {
	c.mu.Lock()
	defer c.mu.Unlock()
	owed := cmp.Or(c.open[id], &due{})
	if owed.cancelled {
		answer = nil
	}
	if in := owed.in; in != nil {
		owed.in = nil
		return in.add(answer)
	}
	return answer
}

func (c *lineConn) settle(id jsonrpc.ID) {
	c.mu.Lock()
	defer c.mu.Unlock()
	delete(c.open, id)
	c.idle.Broadcast()
}

func (c *lineConn) writeLine(line []byte) error {
	if line == nil {
		return nil
	}
	c.writing.Lock()
	defer c.writing.Unlock()
	_, err := c.out.Write(append(line, '\n'))
	return err
}

func (c *lineConn) readLines(in io.Reader) {
	defer c.Close()
	r := bufio.NewReaderSize(in, 64<<10)
	for {
		line, err := readLine(r)
		if errors.Is(err, errLineTooLong) {
			c.refuse(jsonrpc.CodeInvalidRequest, err)
			continue
		}
		if line = bytes.TrimSpace(text.Decode(line)); len(line) > 0 {
			c.deliver(line)
		}
		if err != nil {
			break
		}
	}
	defer time.AfterFunc(drainTimeout, func() { _ = c.Close() }).Stop()
	c.mu.Lock()
	defer c.mu.Unlock()
	for len(c.open) > 0 {
		c.idle.Wait()
	}
}

var errLineTooLong = fmt.Errorf("a message is past the limit of %d MiB", sdk.DefaultMaxLineLength>>20)

func readLine(r *bufio.Reader) (line []byte, err error) {
	size := 0
	for err = bufio.ErrBufferFull; errors.Is(err, bufio.ErrBufferFull); {
		var part []byte
		part, err = r.ReadSlice('\n')
		if size += len(part); size <= sdk.DefaultMaxLineLength {
			line = append(line, part...)
		}
	}
	if size > sdk.DefaultMaxLineLength {
		return nil, errLineTooLong
	}
	return line, err
}

func (c *lineConn) deliver(line []byte) {
	members, isBatch := split(line)
	switch {
	case !json.Valid(line):
		c.refuse(jsonrpc.CodeParseError, errors.New("a line is not JSON; send each message on one line"))
		return
	case isBatch && !c.takesBatches:
		c.refuse(jsonrpc.CodeInvalidRequest, errors.New("this version of the protocol has no batch; send each message on a line of its own"))
		return
	}
	var in *batch
	if isBatch {
		in = &batch{waiting: len(members)}
	}
	for _, member := range members {
		msg, err := jsonrpc.DecodeMessage(member)
		_ = c.writeLine(c.admit(msg, err, in)) // the next answer fails too
		if err != nil {
			continue
		}
		select {
		case c.incoming <- msg:
		case <-c.closed:
		}
	}
}

// admit notes what a message leaves owed, and returns what is to be sent at once, if anything.
func (c *lineConn) admit(msg jsonrpc.Message, unreadable error, in *batch) (line []byte) {
	c.mu.Lock()
	defer c.mu.Unlock()
	c.takesBatches = c.takesBatches || asksForBatches(msg)
	if id, cancels := cancelledBy(msg); cancels && c.open[id] != nil {
		c.open[id].cancelled = true
	}
	req, isRequest := msg.(*jsonrpc.Request)
	switch {
	case unreadable != nil:
		line = refusal(jsonrpc.CodeInvalidRequest, text.Shorten("that is not a JSON-RPC 2.0 message: "+unreadable.Error(), 300))
	case isRequest && req.IsCall() && req.Method != "subscriptions/listen" && c.open[req.ID] == nil: // a subscription is answered only when the session ends
		c.open[req.ID] = &due{in: in}
		return nil
	}
	if in != nil {
		return in.add(line)
	}
	return line
}

// refuse answers a line that has no id to answer to.
func (c *lineConn) refuse(code int64, cause error) {
	_ = c.writeLine(refusal(code, text.Shorten(cause.Error(), 300))) // the next answer fails too
}

package mcp

import (
	"bufio"
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"sync"
	"time"

	"github.com/modelcontextprotocol/go-sdk/jsonrpc"
	sdk "github.com/modelcontextprotocol/go-sdk/mcp"

	"understudy/internal/text"
)

// drainTimeout bounds the wait for answers once input has ended. Calls have shorter limits of their own.
const drainTimeout = time.Hour

// ServeStdio serves one client until its input has ended and every request is
// answered. If ctx ends first, running calls are cancelled, and stage what they wrote.
func (s *Server) ServeStdio(ctx context.Context, in io.Reader, out io.Writer) error {
	conn := &lineConn{out: out, incoming: make(chan jsonrpc.Message), open: map[jsonrpc.ID]bool{}, closed: make(chan struct{})}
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

	mu   sync.Mutex
	idle *sync.Cond          // signalled when open shrinks
	open map[jsonrpc.ID]bool // requests not yet answered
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
	if err == nil {
		err = c.writeLine(line)
	}
	if response, ok := msg.(*jsonrpc.Response); ok {
		c.mu.Lock()
		defer c.mu.Unlock()
		delete(c.open, response.ID)
		c.idle.Broadcast()
	}
	return err
}

func (c *lineConn) writeLine(line []byte) error {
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
	msg, err := jsonrpc.DecodeMessage(line)
	switch {
	case err != nil && json.Valid(line):
		c.refuse(jsonrpc.CodeInvalidRequest, fmt.Errorf("a line must be one JSON-RPC 2.0 message, and no batch: %w", err))
		return
	case err != nil:
		c.refuse(jsonrpc.CodeParseError, errors.New("a line is not JSON; send each message on one line"))
		return
	}
	// A subscription is answered only when the session ends.
	if req, ok := msg.(*jsonrpc.Request); ok && req.IsCall() && req.Method != "subscriptions/listen" {
		c.mu.Lock()
		c.open[req.ID] = true
		c.mu.Unlock()
	}
	select {
	case c.incoming <- msg:
	case <-c.closed:
	}
}

// refuse answers a line that has no id to answer to.
func (c *lineConn) refuse(code int64, cause error) {
	_ = c.writeLine(refusal(code, text.Shorten(cause.Error(), 300))) // the next answer fails too
}

func refusal(code int64, message string) []byte {
	body, _ := json.Marshal(jsonrpc.Error{Code: code, Message: message}) // a number and a string
	return fmt.Appendf(nil, `{"jsonrpc":"2.0","id":null,"error":%s}`, body)
}

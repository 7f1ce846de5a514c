//go:build kubernetes

package kubernetes

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"net/http"
	"strings"
	"sync/atomic"
	"time"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/client-go/tools/remotecommand"
	"k8s.io/streaming/pkg/httpstream"

	"understudy/executor/internal/guest"
	"understudy/internal/sys/bounded"
)

// exec runs a script in the relay's container. Unlike the output of a container's first process, none of this is logged on the node.
func (p *pod) exec(ctx context.Context, script string, stdin io.Reader, stdout io.Writer) error {
	options := &corev1.PodExecOptions{Container: relayContainer, Command: []string{"sh", "-ec", script}, Stdin: stdin != nil, Stdout: true, Stderr: true}
	url := p.api.core.Post().Namespace(p.api.namespace).Resource("pods").Name(p.name).SubResource("exec").VersionedParams(options, p.api.params).URL()
	newer, newerErr := remotecommand.NewWebSocketExecutor(p.api.config, http.MethodGet, url.String())
	older, olderErr := remotecommand.NewSPDYExecutor(p.api.config, http.MethodPost, url)
	if err := errors.Join(newerErr, olderErr); err != nil {
		return err
	}
	either, err := remotecommand.NewFallbackExecutor(newer, older, func(err error) bool {
		return httpstream.IsUpgradeFailure(err) || httpstream.IsHTTPSProxyError(err)
	})
	if err != nil {
		return err
	}
	var said words
	err = either.StreamWithContext(ctx, remotecommand.StreamOptions{Stdin: stdin, Stdout: cmp.Or(stdout, io.Discard), Stderr: &said})
	if first := said.first.Load(); err != nil && first != nil {
		return fmt.Errorf("%s (%w)", *first, err)
	}
	return err
}

// words keeps the start of a complaint. The client may write to it even after its call has returned.
type words struct{ first atomic.Pointer[string] }

func (w *words) Write(p []byte) (int, error) {
	w.first.CompareAndSwap(nil, new(strings.TrimSpace(string(p[:min(len(p), 500)]))))
	return len(p), nil
}

// stream is the stdio of a program that lasts as long as its pod.
type stream struct {
	in    *io.PipeWriter
	out   *io.PipeReader
	close context.CancelFunc
	over  chan struct{}
	err   error // once it is over
}

// open starts the guest's program as a relay or a beacon, and lets the other container start its own.
func (p *pod) open(args ...string) {
	run := "exec " + strings.Join(p.argv, " ")
	script := fmt.Sprintf(`unset LD_PRELOAD LD_AUDIT; cd %s; echo 'unset LD_PRELOAD LD_AUDIT; %s %s' >start; : >ready; %[2]s '%[4]s'`,
		guestDir, run, guest.PodArg, strings.Join(args, "' '"))
	theirIn, in := io.Pipe()
	out, theirOut := io.Pipe()
	ctx, cancel := p.running, p.halt
	s := &stream{in: in, out: out, close: cancel, over: make(chan struct{})}
	context.AfterFunc(ctx, func() { _, _ = theirIn.Close(), theirOut.Close() })
	go func() {
		defer cancel()
		defer close(s.over)
		defer bounded.CatchPanic(&s.err)
		s.err = p.exec(ctx, script, theirIn, theirOut)
	}()
	p.stream = s
}

func (s *stream) isOpen() bool {
	select {
	case <-s.over:
		return false
	default:
		return true
	}
}

// lastWords returns ": " and why the stream ended, or "".
func (s *stream) lastWords() string {
	if s.isOpen() || s.err == nil || errors.Is(s.err, context.Canceled) {
		return ""
	}
	return ": " + s.err.Error()
}

const answerTimeout = 90 * time.Second

// hear reads a yes or a no.
func (s *stream) hear() (bool, error) {
	defer time.AfterFunc(answerTimeout, s.close).Stop()
	var answer [1]byte
	_, err := io.ReadFull(s.out, answer[:])
	return answer[0] == guest.Yes, err
}

func (s *stream) ask(line string) (bool, error) {
	go func() { _, _ = fmt.Fprintln(s.in, line) }() // if that fails, so does the answer
	return s.hear()
}

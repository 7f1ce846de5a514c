// Package bounded keeps one bad input from taking the server down. It refuses what a library would spend
// far more time or memory on than its size suggests, leaves behind a call that hangs, and turns a panic into an error.
package bounded

import (
	"io"
	"net/http"
	"os"

	"understudy/internal/sys/fault"

	"github.com/docker/go-units"
)

// Reader reads r, and fails once that has more than limit bytes. The error calls it what.
func Reader(r io.Reader, what string, limit int64) io.Reader {
	return &reader{r, what, limit, limit}
}

// TooLarge returns the error of a Reader.
func TooLarge(what string, limit int64) error {
	return fault.OverLimit.Errorf("%s is past the limit of %s", what, units.BytesSize(float64(limit)))
}

type reader struct {
	io.Reader
	what        string
	limit, left int64
}

func (r *reader) Read(p []byte) (n int, err error) {
	if r.left >= 0 {
		n, err = r.Reader.Read(p[:min(int64(len(p)), r.left+1)])
	}
	if r.left -= int64(n); r.left < 0 {
		return max(n-1, 0), TooLarge(r.what, r.limit)
	}
	return n, err
}

// Head is a writer that keeps the first Limit bytes, and drops the rest.
type Head struct {
	Limit int
	Kept  []byte
}

// Write never fails.
func (h *Head) Write(p []byte) (int, error) {
	room := h.Limit - len(h.Kept)
	h.Kept = append(h.Kept, p[:min(len(p), room)]...)
	return len(p), nil
}

// MaxSettingsBytes bounds a file of settings.
const MaxSettingsBytes = 16 << 20

// ReadSettings reads a file of the user's settings.
func ReadSettings(path string) ([]byte, error) {
	f, err := os.Open(path)
	if err != nil {
		return nil, err
	}
	defer f.Close()
	return io.ReadAll(Reader(f, "it", MaxSettingsBytes))
}

// Replies is the default transport, with a limit in bytes on each reply.
type Replies int64

// RoundTrip implements http.RoundTripper.
func (limit Replies) RoundTrip(req *http.Request) (*http.Response, error) {
	answer, err := http.DefaultTransport.RoundTrip(req)
	if err == nil {
		answer.Body = struct {
			io.Reader
			io.Closer
		}{Reader(answer.Body, "the reply", int64(limit)), answer.Body}
	}
	return answer, err
}

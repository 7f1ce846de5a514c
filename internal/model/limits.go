package model

import (
	"bufio"
	"errors"
	"fmt"
	"io"
	"net/http"
	"slices"
	"strings"

	"understudy/internal/sys/bounded"
	"understudy/internal/sys/fault"
)

// A server may ignore the limit in tokens, so these bound what it can make us hold and read.
// To pass one is a fault.OverLimit, which is never tried again.
const (
	maxTextBytes   = 4 << 20   // a reply's content, thinking and arguments: about a million tokens
	maxCalls       = 1000      // in one reply
	maxWholeBytes  = 16 << 20  // an answer, or a line of a stream, that is read in one piece
	maxStreamBytes = 256 << 20 // a million chunks, which are not kept
)

// maxRefusalBytes is as much as is read of an answer with an error's status.
const maxRefusalBytes = 64 << 10

// streamPaths are the ends of the paths whose answers are read line by line.
var streamPaths = []string{"/chat/completions", "/api/chat", "/api/pull"}

// limitFor returns the transport that bounds the answer to a request.
func limitFor(req *http.Request) bounded.Replies {
	if slices.ContainsFunc(streamPaths, func(path string) bool { return strings.HasSuffix(req.URL.Path, path) }) {
		return maxStreamBytes
	}
	return maxWholeBytes
}

// checkSize is for a reply as it grows.
func checkSize(textBytes, calls int) error {
	switch {
	case textBytes > maxTextBytes:
		return bounded.TooLarge("the reply", maxTextBytes)
	case calls > maxCalls:
		return fault.OverLimit.Errorf("the reply is past the limit of %d tool calls", maxCalls)
	}
	return nil
}

// eachLine reads a stream to its end, or until take returns an error.
func eachLine(stream io.Reader, take func(line []byte) error) error {
	lines := bufio.NewScanner(stream)
	lines.Buffer(nil, maxWholeBytes)
	for lines.Scan() {
		err := take(lines.Bytes())
		if errors.Is(lines.Err(), fault.OverLimit) { // it has cut the last line, so take's error would mislead
			return lines.Err()
		}
		if err != nil {
			return err
		}
	}
	switch err := lines.Err(); {
	case errors.Is(err, bufio.ErrTooLong):
		return bounded.TooLarge("a line of the reply", maxWholeBytes)
	case err != nil:
		return fmt.Errorf("its reply broke off: %w", err)
	}
	return nil
}

// errEndless words a reply that has passed a limit.
func errEndless(server string, cause error) error {
	return fmt.Errorf("%s: %w, so it may never end; see the server's log, or use another model", server, cause)
}

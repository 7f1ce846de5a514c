package guest

import (
	"errors"
	"io"
	"testing"

	"github.com/hashicorp/yamux"

	"understudy/executor"
	. "understudy/internal/dev/testkit"
)

// dialLiar connects to a guest that says that it is ready, and answers the next call with lie.
func dialLiar(t *testing.T, lie func(io.Writer)) *Client {
	guestIn, toGuest := io.Pipe()
	fromGuest, guestOut := io.Pipe()
	session, err := connect(yamux.Server, guestIn, guestOut)
	Check(t, err)
	go func() {
		for _, answer := range []func(io.Writer){func(w io.Writer) { _ = writeMessage(w, reply{Done: true}) }, lie} {
			if stream, err := session.AcceptStream(); err == nil {
				_, _ = io.Copy(io.Discard, stream)
				answer(stream)
				_ = stream.Close()
			}
		}
	}()
	client, err := Dial(t.Context(), fromGuest, toGuest, Options{})
	Check(t, err)
	t.Cleanup(client.Hangup)
	return client
}

func TestClientBoundsWhatAGuestSays(t *testing.T) {
	for want, lie := range map[string]func(io.Writer){
		"past the limit":       func(w io.Writer) { _, _ = w.Write([]byte{0xff, 0xff, 0xff, 0xff}) },
		"cbor":                 func(w io.Writer) { _, _ = w.Write([]byte{0, 0, 0, 1, 0xff}) },
		"more than the 4 byte": func(w io.Writer) { _ = writeMessage(w, reply{Stdout: []byte("12345"), Done: true}) },
		"EOF":                  func(w io.Writer) { _ = writeMessage(w, reply{Stdout: []byte("12")}) },
	} {
		_, err := dialLiar(t, lie).ReadFile(t.Context(), "/file", 4)
		WantError(t, err, want)
		Equal(t, errors.Is(err, executor.ErrLost), true)
	}
}

package guest

import (
	"errors"
	"io"
	"net"
	"os"
	"time"
)

// relaySocket is abstract, since sandboxed runtimes share no socket through a volume.
const relaySocket = "@understudy-guest"

// awaitRelay takes one connection, which comes before any command has run.
func awaitRelay() (net.Conn, error) {
	l, err := net.Listen("unix", relaySocket)
	if err != nil {
		return nil, err
	}
	defer l.Close()
	return l.Accept()
}

// runRelay joins its stdio to the guest of its pod, if that is isolated. It ends with either, or with the isolation.
func runRelay(beacon []string) error {
	knocking, err := knocksAt(beacon)
	if err != nil {
		return err
	}
	if err := awaitVisit(); err != nil {
		return err
	}
	if err := knocking.awaitIsolation(); errors.Is(err, errReached) {
		_, err = os.Stdout.Write([]byte{No})
		return err
	} else if err != nil {
		return err
	}
	conn, err := dialGuest()
	if err != nil {
		return err
	}
	if _, err := os.Stdout.Write([]byte{Yes}); err != nil {
		return err
	}
	ended := make(chan error, 3)
	pass := func(to io.Writer, from io.Reader) {
		_, err := io.Copy(to, from)
		ended <- err
	}
	go pass(conn, os.Stdin)
	go pass(os.Stdout, conn)
	go func() {
		if err := knocking.keepUp(); err != nil {
			ended <- err
		}
	}()
	return <-ended
}

func dialGuest() (conn net.Conn, err error) {
	const longest = time.Minute
	for began := time.Now(); time.Since(began) < longest; time.Sleep(5 * time.Millisecond) {
		if conn, err = net.Dial("unix", relaySocket); err == nil {
			break
		}
	}
	return conn, err
}

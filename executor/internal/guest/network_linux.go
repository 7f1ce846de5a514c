package guest

import (
	"fmt"
	"io"
	"net"
	"strings"
	"sync"

	"github.com/hashicorp/yamux"

	"understudy/executor/internal/proxy"
)

// relay passes the connections to an address on to the server's proxy. With a
// target, it asks for that on their behalf.
func relay(session *yamux.Session, address, target string) (io.Closer, error) {
	l, err := net.Listen("tcp", strings.Replace(address, "localhost:", "127.0.0.1:", 1))
	if err != nil {
		return nil, err
	}
	go func() {
		for {
			conn, err := l.Accept()
			if err != nil {
				return
			}
			go relayOne(session, conn.(*net.TCPConn), target)
		}
	}()
	return l, nil
}

func relayOne(session *yamux.Session, conn *net.TCPConn, target string) {
	defer conn.Close()
	stream, err := session.OpenStream()
	if err != nil {
		return
	}
	defer stream.Close()
	if target != "" {
		fmt.Fprintf(stream, "CONNECT %[1]s HTTP/1.1\r\nHost: %[1]s\r\n\r\n", target)
		answer := make([]byte, len(proxy.Established))
		if _, _ = io.ReadFull(stream, answer); string(answer) != proxy.Established {
			return
		}
	}
	splice(stream, conn)
}

// serveDial connects a stream of the server's to a port of the container. After an error, it has written nothing.
func (s *server) serveDial(stream io.ReadWriteCloser, req request) error {
	port := req.Port
	conn, err := net.DialTCP("tcp", nil, &net.TCPAddr{IP: net.IPv4(127, 0, 0, 1), Port: port})
	if err != nil { // a server that listens on localhost may have taken only this
		conn, err = net.DialTCP("tcp", nil, &net.TCPAddr{IP: net.IPv6loopback, Port: port})
	}
	if err != nil {
		return fmt.Errorf("nothing listens on port %d in the container", port)
	}
	defer conn.Close()
	s.dialled.Store(req.Conn, conn)
	defer s.dialled.Delete(req.Conn)
	if writeMessage(stream, reply{Done: true}) == nil {
		splice(stream, conn)
	}
	return nil
}

func splice(stream io.ReadWriteCloser, conn *net.TCPConn) {
	var sending sync.WaitGroup
	defer sending.Wait()
	sending.Go(func() {
		_, _ = io.Copy(stream, conn)
		_ = stream.Close() // only this direction
	})
	if _, err := io.Copy(conn, stream); err != nil {
		_, _ = io.Copy(io.Discard, stream) // or the server would wait for room to write
	}
	_ = conn.CloseWrite()
}

package guest

import (
	"fmt"
	"io"
	"net"
	"slices"
	"strings"
	"sync"

	"github.com/hashicorp/yamux"
	"golang.org/x/net/dns/dnsmessage"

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

// nameServer knows no name, and tells the server those that it is asked for. So a program
// that wants the network fails at once, and the result can say what it wanted.
type nameServer struct {
	mu    sync.Mutex
	asked []string
	out   *replier // nil unless a command runs
}

const maxLookups = 64

func (s *nameServer) start() error {
	conn, err := net.ListenPacket("udp4", NameServer+":53")
	if err != nil {
		return err
	}
	go func() {
		for packet := make([]byte, 1500); ; {
			n, from, err := conn.ReadFrom(packet)
			if err != nil {
				return
			}
			var m dnsmessage.Message
			if m.Unpack(packet[:n]) != nil || len(m.Questions) != 1 {
				continue
			}
			s.note(m.Questions[0])
			m.Response, m.RecursionAvailable, m.RCode, m.Additionals = true, true, dnsmessage.RCodeNameError, nil
			if answer, err := m.Pack(); err == nil {
				_, _ = conn.WriteTo(answer, from)
			}
		}
	}()
	return nil
}

func (s *nameServer) note(q dnsmessage.Question) {
	s.mu.Lock()
	defer s.mu.Unlock()
	name := strings.TrimSuffix(q.Name.String(), ".")
	isAddress := q.Type == dnsmessage.TypeA || q.Type == dnsmessage.TypeAAAA
	if isAddress && s.out != nil && len(s.asked) < maxLookups && !slices.Contains(s.asked, name) {
		s.asked = append(s.asked, name)
		_ = s.out.send(reply{Lookups: []string{name}}) // fails only once the server has gone
	}
}

// tell starts anew, for the command whose replies go to out.
func (s *nameServer) tell(out *replier) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.asked, s.out = nil, out
}

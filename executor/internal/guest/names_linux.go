package guest

import (
	"net"
	"net/netip"
	"slices"
	"strconv"
	"strings"
	"sync"

	"github.com/hashicorp/yamux"
	"golang.org/x/net/dns/dnsmessage"

	"understudy/policy"
)

// nameServer gives an allowed host an address on loopback that leads to it, for programs that use no proxy.
// It knows no other name, and tells the server those that it is asked for. So a program that wants
// the network fails at once, and the result can say what it wanted.
type nameServer struct {
	session *yamux.Session
	hosts   policy.Hosts
	relayed map[string]netip.Addr

	mu    sync.Mutex
	asked []string
	out   *replier // nil unless a command runs
}

const (
	maxLookups = 64
	maxRelayed = 250
)

func (s *nameServer) start(session *yamux.Session, hosts policy.Hosts) error {
	s.session, s.hosts, s.relayed = session, hosts, map[string]netip.Addr{}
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
			m.Response, m.RecursionAvailable, m.Additionals = true, true, nil
			m.RCode, m.Answers = s.answer(m.Questions[0])
			if answer, err := m.Pack(); err == nil {
				_, _ = conn.WriteTo(answer, from)
			}
		}
	}()
	return nil
}

func (s *nameServer) answer(q dnsmessage.Question) (dnsmessage.RCode, []dnsmessage.Resource) {
	name := strings.ToLower(strings.TrimSuffix(q.Name.String(), "."))
	switch addr := s.addressOf(name); {
	case addr.IsValid() && q.Type == dnsmessage.TypeA:
		header := dnsmessage.ResourceHeader{Name: q.Name, Class: dnsmessage.ClassINET}
		return dnsmessage.RCodeSuccess, []dnsmessage.Resource{{Header: header, Body: &dnsmessage.AResource{A: addr.As4()}}}
	case addr.IsValid():
		return dnsmessage.RCodeSuccess, nil
	case q.Type == dnsmessage.TypeA || q.Type == dnsmessage.TypeAAAA:
		s.note(name)
	}
	return dnsmessage.RCodeNameError, nil
}

// addressOf gives the zero Addr for a host that is not allowed. It listens only once asked, since a command may want those ports.
func (s *nameServer) addressOf(name string) netip.Addr {
	ports := s.hosts.Ports(name)
	if addr, isKnown := s.relayed[name]; isKnown || len(ports) == 0 || len(s.relayed) == maxRelayed {
		return addr
	}
	addr := netip.AddrFrom4([4]byte{127, 80, 0, byte(1 + len(s.relayed))})
	s.relayed[name] = addr
	for _, port := range ports { // one that is taken stays the command's own
		_, _ = relay(s.session, netip.AddrPortFrom(addr, port).String(), net.JoinHostPort(name, strconv.Itoa(int(port))))
	}
	return addr
}

func (s *nameServer) note(name string) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.out != nil && len(s.asked) < maxLookups && !slices.Contains(s.asked, name) {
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

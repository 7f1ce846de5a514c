package memory

import (
	"errors"
	"fmt"
	"net"
	"os"
	"path"
	"slices"
	"strings"

	"github.com/prometheus/procfs"
)

// server is the process of `ollama serve`.
type server struct {
	procfs.Proc
	runners   []procfs.Proc
	contained bool
}

// errElsewhere reports a port that no Ollama on this host serves.
var errElsewhere = errors.New("no Ollama process on this host listens on that port: it is down, or behind a tunnel or a proxy, or hidden from this user")

// listener is a TCP socket that waits for connections.
type listener struct{ inode, uid uint64 }

//nolint:staticcheck // netlink, which procfs advises, cannot list another namespace's sockets
func listeners(proc procfs.FS, at Address) (all []listener) {
	const listening = 0x0a
	v4, _ := proc.NetTCP()
	v6, _ := proc.NetTCP6() // a host may have no IPv6
	for _, socket := range append(v4, v6...) {
		reached := socket.LocalAddr.IsUnspecified() || slices.ContainsFunc(at.IPs, func(ip net.IP) bool { return ip.Equal(socket.LocalAddr) || ip.IsUnspecified() })
		if socket.St == listening && socket.LocalPort == uint64(at.Port) && reached {
			all = append(all, listener{socket.Inode, socket.UID})
		}
	}
	return all
}

func valueOf(argv []string, flag string) string {
	if i := slices.Index(argv, flag); i >= 0 && i+1 < len(argv) {
		return argv[i+1]
	}
	return ""
}

func isOllama(argv []string) bool {
	return len(argv) > 1 && strings.Contains(path.Base(argv[0]), "ollama") && (argv[1] == "serve" || argv[1] == "start")
}

// findServer goes by the port, since a host may run one Ollama for each card.
func (m Machine) findServer(at Address) (*server, error) {
	proc, err := procfs.NewFS(m.path("proc"))
	if err != nil {
		return nil, err
	}
	all, err := proc.AllProcs()
	if err != nil {
		return nil, err
	}
	sockets, published := listeners(proc, at), ""
	// If another program has one of them, as a tunnel on ::1 may, a call could arrive there.
	holdsAll := func(holds func(listener) bool) bool {
		return len(sockets) > 0 && !slices.ContainsFunc(sockets, func(s listener) bool { return !holds(s) })
	}
	var sure, likely, contained []procfs.Proc
	for _, p := range all {
		argv, _ := p.CmdLine() // it may have ended
		if valueOf(argv, "-host-port") == fmt.Sprint(at.Port) && path.Base(argv[0]) == "docker-proxy" {
			published = valueOf(argv, "-container-ip")
		}
		if !isOllama(argv) {
			continue
		}
		open, closed := p.FileDescriptorTargets()
		status, _ := p.NewStatus()
		switch {
		case len(status.NSpids) > 1 && !m.listensHere(p, at, sockets):
			contained = append(contained, p)
		case holdsAll(func(s listener) bool { return slices.Contains(open, fmt.Sprintf("socket:[%d]", s.inode)) }):
			sure = append(sure, p)
		case closed != nil && holdsAll(func(s listener) bool { return s.uid == status.UIDs[1] }):
			likely = append(likely, p)
		}
	}
	s := &server{}
	if s.contained = len(sure) == 0 && published != ""; s.contained {
		likely = slices.DeleteFunc(contained, func(p procfs.Proc) bool {
			routes, _ := os.ReadFile(m.path("proc", fmt.Sprint(p.PID), "net/fib_trie"))
			return !slices.Contains(strings.Fields(string(routes)), published)
		})
	}
	if len(sure) == 0 && len(likely) > 1 {
		return nil, fmt.Errorf("%d Ollama processes could be the one on that port, and only root can tell which", len(likely))
	} else if sure = append(sure, likely...); len(sure) == 0 {
		return nil, errElsewhere
	}
	s.Proc = sure[0]
	for _, p := range all {
		if stat, err := p.Stat(); err == nil && stat.PPID == s.PID {
			s.runners = append(s.runners, p)
		}
	}
	return s, nil
}

// listensHere reports whether a process in a container shares this one's network.
func (m Machine) listensHere(p procfs.Proc, at Address, ours []listener) bool {
	theirs, err := procfs.NewFS(m.path("proc", fmt.Sprint(p.PID)))
	return err == nil && len(ours) > 0 && slices.Contains(listeners(theirs, at), ours[0])
}

// unit returns the systemd service that a process belongs to, and whether that is a user's.
func (s *server) unit() (name string, ofUser bool) {
	groups, _ := s.Cgroups()
	for _, g := range groups {
		// A service that merely started it, such as a CI runner, has another environment.
		if name := path.Base(g.Path); strings.HasSuffix(name, ".service") && strings.Contains(name, "ollama") {
			return name, strings.Contains(g.Path, "/user@")
		}
	}
	return "", false
}

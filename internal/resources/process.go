package resources

import (
	"errors"
	"fmt"
	"path"
	"slices"
	"strings"

	"github.com/prometheus/procfs"
)

// server is the process of `ollama serve`.
type server struct {
	procfs.Proc
	runners []procfs.Proc
	note    string
}

// errElsewhere reports a port that no Ollama on this host serves.
var errElsewhere = errors.New("no Ollama process on this host listens on that port: it is down, or behind a tunnel or a proxy, or hidden from this user")

// listener is a TCP socket that waits for connections.
type listener struct{ inode, uid uint64 }

//nolint:staticcheck // netlink, which procfs advises, cannot list another namespace's sockets
func listeners(proc procfs.FS, port int) (all []listener) {
	const listening = 0x0a
	v4, _ := proc.NetTCP()
	v6, _ := proc.NetTCP6() // a host may have no IPv6
	for _, socket := range append(v4, v6...) {
		if socket.St == listening && socket.LocalPort == uint64(port) {
			all = append(all, listener{socket.Inode, socket.UID})
		}
	}
	return all
}

func isOllama(argv []string) bool {
	return len(argv) > 1 && strings.Contains(path.Base(argv[0]), "ollama") && (argv[1] == "serve" || argv[1] == "start")
}

// findServer goes by the port, since a host may run one Ollama for each card.
func (m Machine) findServer(port int) (*server, error) {
	proc, err := procfs.NewFS(m.path("proc"))
	if err != nil {
		return nil, err
	}
	all, err := proc.AllProcs()
	if err != nil {
		return nil, err
	}
	sockets, published := listeners(proc, port), false
	var sure, likely, contained []procfs.Proc
	for _, p := range all {
		argv, _ := p.CmdLine() // it may have ended
		if i := slices.Index(argv, "-host-port"); i > 0 && path.Base(argv[0]) == "docker-proxy" && slices.Index(argv, fmt.Sprint(port)) == i+1 {
			published = true
		}
		if !isOllama(argv) {
			continue
		}
		open, closed := p.FileDescriptorTargets()
		status, _ := p.NewStatus()
		switch {
		case len(status.NSpids) > 1 && !m.listensHere(p, port, sockets):
			contained = append(contained, p)
		case slices.ContainsFunc(sockets, func(s listener) bool { return slices.Contains(open, fmt.Sprintf("socket:[%d]", s.inode)) }):
			sure = append(sure, p)
		case closed != nil && slices.ContainsFunc(sockets, func(s listener) bool { return s.uid == status.UIDs[1] }):
			likely = append(likely, p)
		}
	}
	s := &server{}
	if len(sure) == 0 && published {
		likely, s.note = contained, "it runs in a container"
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
func (m Machine) listensHere(p procfs.Proc, port int, ours []listener) bool {
	theirs, err := procfs.NewFS(m.path("proc", fmt.Sprint(p.PID)))
	return err == nil && len(ours) > 0 && slices.Contains(listeners(theirs, port), ours[0])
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

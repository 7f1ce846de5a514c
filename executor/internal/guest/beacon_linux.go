package guest

import (
	"bufio"
	"errors"
	"fmt"
	"net"
	"net/netip"
	"os"
	"slices"
	"time"

	"golang.org/x/sys/unix"
)

func listenForPods() (net.Listener, error) { return net.Listen("tcp", fmt.Sprint(":", BeaconPort)) }

// runBeacon listens. For each line of input, it says whether it can reach the address in that.
func runBeacon() error {
	l, err := listenForPods()
	if err != nil {
		return err
	}
	go func() {
		for conn, err := l.Accept(); err == nil; conn, err = l.Accept() {
			_ = conn.Close()
		}
		os.Exit(1)
	}()
	for questions := bufio.NewScanner(os.Stdin); questions.Scan(); {
		answer, err := visit(questions.Text())
		if err != nil {
			return err
		}
		if _, err := os.Stdout.Write([]byte{answer}); err != nil {
			return err
		}
	}
	return nil
}

func visit(address string) (answer byte, err error) {
	const waitMs = 250
	k, err := knocksAt([]string{address})
	if err != nil {
		return No, err
	}
	defer k.end()
	if err := k.add(k.at[0]); err != nil {
		return No, err
	}
	_, _ = unix.Poll([]unix.PollFd{{Fd: int32(k.sockets[0]), Events: unix.POLLOUT}}, waitMs) // if it is cut short, the answer is no
	if isConnected(k.sockets[0]) {
		return Yes, nil
	}
	return No, nil
}

// awaitVisit shows that there is a way between the two pods, so that only a policy can stop a knock.
func awaitVisit() error {
	l, err := listenForPods()
	if err != nil {
		return err
	}
	defer l.Close()
	conn, err := l.Accept()
	if err != nil {
		return err
	}
	return conn.Close()
}

var errReached = errors.New("the pod reached another, so the cluster does not enforce NetworkPolicy")

// knocks is some attempts to connect. The kernel is asked how each stands, since a timer may fire early for a process that is starved.
type knocks struct {
	at      []netip.AddrPort
	sockets []int
}

func knocksAt(addresses []string) (*knocks, error) {
	k := &knocks{}
	for _, address := range addresses {
		parsed, err := netip.ParseAddrPort(address)
		if err != nil {
			return nil, err
		}
		k.at = append(k.at, parsed)
	}
	return k, nil
}

func (k *knocks) add(at netip.AddrPort) error {
	family, to := unix.AF_INET6, unix.Sockaddr(&unix.SockaddrInet6{Addr: at.Addr().As16(), Port: int(at.Port())})
	if at.Addr().Is4() {
		family, to = unix.AF_INET, &unix.SockaddrInet4{Addr: at.Addr().As4(), Port: int(at.Port())}
	}
	socket, err := unix.Socket(family, unix.SOCK_STREAM|unix.SOCK_NONBLOCK|unix.SOCK_CLOEXEC, 0)
	if err != nil {
		return fmt.Errorf("test the isolation: %w", err)
	}
	k.sockets = append(k.sockets, socket)
	_ = unix.Connect(socket, to) // a refusal is as good as no answer
	return nil
}

func isConnected(socket int) bool {
	_, err := unix.Getpeername(socket)
	return err == nil
}

// make knocks so many times, with a pause after each. It fails with errReached if any gets through.
func (k *knocks) make(times int, pause time.Duration) error {
	for range times {
		for _, at := range k.at {
			if err := k.add(at); err != nil {
				return err
			}
		}
		if time.Sleep(pause); slices.ContainsFunc(k.sockets, isConnected) {
			return errReached
		}
	}
	return nil
}

func (k *knocks) end() {
	for _, socket := range k.sockets {
		_ = unix.Close(socket)
	}
	k.sockets = nil
}

// policyLag is how long after a pod's start its NetworkPolicy may take hold.
var policyLag = 8 * time.Second

// awaitIsolation returns once some knocks in a row have come to nothing.
func (k *knocks) awaitIsolation() error {
	for began := time.Now(); ; k.end() {
		if err := k.make(4, 50*time.Millisecond); !errors.Is(err, errReached) || time.Since(began) > policyLag {
			return err
		}
	}
}

// keepUp goes on for a while, since a plugin may shut a way only for the moment in which it writes its rules.
func (k *knocks) keepUp() error {
	defer k.end()
	return k.make(30, 500*time.Millisecond)
}

package guest

import (
	"errors"
	"fmt"
	"net"
	"net/netip"
	"os"
	"slices"
	"time"

	"golang.org/x/sys/unix"
)

// runBeacon listens on its pod's address. For each byte of input, it says whether it can reach itself there.
func runBeacon(address string) error {
	l, err := net.Listen("tcp", address)
	if err != nil {
		return err
	}
	go func() {
		for conn, err := l.Accept(); err == nil; conn, err = l.Accept() {
			_ = conn.Close()
		}
		os.Exit(1)
	}()
	for question := []byte{0}; ; {
		if n, _ := os.Stdin.Read(question); n == 0 {
			return nil
		}
		answer := No
		if conn, err := net.DialTimeout("tcp", address, 5*time.Second); err == nil && conn.Close() == nil {
			answer = Yes
		}
		if _, err := os.Stdout.Write([]byte{answer}); err != nil {
			return err
		}
	}
}

var errReached = errors.New("the pod reached another, so the cluster does not enforce NetworkPolicy")

// knocks is some attempts to connect. The kernel is asked how each stands, since a timer may fire early for a process that is starved.
type knocks struct {
	at      netip.AddrPort
	sockets []int
}

func (k *knocks) add() error {
	family, to := unix.AF_INET6, unix.Sockaddr(&unix.SockaddrInet6{Addr: k.at.Addr().As16(), Port: int(k.at.Port())})
	if k.at.Addr().Is4() {
		family, to = unix.AF_INET, &unix.SockaddrInet4{Addr: k.at.Addr().As4(), Port: int(k.at.Port())}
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
		if err := k.add(); err != nil {
			return err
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

// keepUp goes on for a while, since a pod may also be cut off only because its network is not up yet.
func (k *knocks) keepUp() error {
	defer k.end()
	return k.make(30, 500*time.Millisecond)
}

package web

import (
	"net/netip"
	"os"
	"slices"

	"github.com/prometheus/procfs"
)

// isOfAnotherUser reports whether the socket at a loopback address is known to be neither this user's nor root's.
func isOfAnotherUser(address string) bool {
	peer, err := netip.ParseAddrPort(address)
	proc, procErr := procfs.NewDefaultFS()
	if err != nil || procErr != nil {
		return false
	}
	four, _ := proc.NetTCP() //nolint:staticcheck // netlink is faster, but this is read once. Either may be absent
	six, _ := proc.NetTCP6() //nolint:staticcheck // likewise
	for _, socket := range slices.Concat(four, six) {
		local, _ := netip.AddrFromSlice(socket.LocalAddr)
		isPeer := local.Unmap() == peer.Addr().Unmap() && socket.LocalPort == uint64(peer.Port())
		if isPeer && socket.UID != 0 && socket.UID != uint64(os.Getuid()) {
			return true
		}
	}
	return false
}

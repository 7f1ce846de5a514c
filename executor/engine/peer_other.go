//go:build !linux

package engine

// peerIsVisible is false, since the engine is in a virtual machine.
func peerIsVisible(string) bool { return false }

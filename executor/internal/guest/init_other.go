//go:build !linux

package guest

// Init does nothing: only a Linux build can be a guest.
func Init() {}

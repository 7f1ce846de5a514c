//go:build !linux

package limit

// free never changes, since no container writes to this machine's disk.
func free(string) int64 { return lastFree }

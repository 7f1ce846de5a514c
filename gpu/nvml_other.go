//go:build !linux || !cgo

package gpu

// Only a build for Linux with cgo can load NVML.
func readNVML() ([]Card, error) { return nil, errNoNVML }

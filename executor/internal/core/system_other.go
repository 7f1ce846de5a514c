//go:build !linux

package core

import "errors"

// Umask is what commands get.
var Umask uint32 = 0o022

func canHoldLayers(string) error { return errors.ErrUnsupported }

//go:build !linux

package gpu

import "errors"

func queryRegions(_, _ string) ([]byte, error) { return nil, errors.ErrUnsupported }

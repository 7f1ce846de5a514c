//go:build !unix

package cli

import (
	"io"
	"os"
)

// No shell here suspends a program.
func suspendBetweenWrites() {}

func commandInput() io.Reader { return os.Stdin }

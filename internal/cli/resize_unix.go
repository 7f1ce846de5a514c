//go:build unix

package cli

import (
	"os"
	"os/signal"
	"syscall"
)

func whenResized() <-chan os.Signal {
	resized := make(chan os.Signal, 1)
	signal.Notify(resized, syscall.SIGWINCH)
	return resized
}

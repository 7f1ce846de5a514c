//go:build !unix

package cli

import (
	"os"
	"time"
)

// whenResized fires at intervals, since no signal tells of that here.
func whenResized() <-chan os.Signal {
	resized := make(chan os.Signal)
	go func() {
		for range time.Tick(time.Second) {
			resized <- nil
		}
	}()
	return resized
}

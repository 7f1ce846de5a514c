package state

import (
	"sync"
	"time"
)

// held counts what this process is doing that others would have to wait for.
var held struct {
	sync.Mutex
	count int
}

// unbroken starts one such thing. Calls may nest.
func unbroken() (done func()) {
	add := func(n int) {
		held.Lock()
		defer held.Unlock()
		held.count += n
	}
	add(1)
	return func() { add(-1) }
}

// WhileNothingIsHeld calls pause as soon as this process holds no lock and writes no state. It takes none until pause returns.
func WhileNothingIsHeld(pause func()) {
	for {
		held.Lock()
		if held.count == 0 {
			defer held.Unlock()
			pause()
			return
		}
		held.Unlock()
		time.Sleep(time.Millisecond)
	}
}

// Alone is the guest with nothing else of understudy's: what `make guests` builds.
package main

import (
	"log"

	"understudy/executor/internal/guest"
)

func main() {
	guest.Init()
	log.Fatal("this program is only for understudy's containers")
}

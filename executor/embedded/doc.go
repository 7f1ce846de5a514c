// Package embedded is the back end that needs no daemon and no image: runc's
// libcontainer, linked in, over the host's own system folders. It works as root
// and, through a user namespace, as an ordinary user.
package embedded

// Options configures the back end.
type Options struct {
	// ScratchDir holds the containers' layers. If it cannot serve, because it
	// lies in a root or forbids execution, a temporary folder does.
	ScratchDir string
	// Prestart is how many containers Expect keeps waiting.
	Prestart int
}

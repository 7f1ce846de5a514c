package layer

import (
	"os"
	"runtime"
	"slices"
	"strings"

	"golang.org/x/text/unicode/norm"
)

// ignoresCase reports whether the host takes two spellings of a name in this tree for one file, as a copy of it does not.
func (t *Tree) ignoresCase() bool {
	for _, name := range t.top.names {
		if other := strings.ToUpper(name); other != name && !t.top.has(other) {
			_, err := os.Lstat(t.Root + sep + other)
			return err == nil
		}
	}
	return runtime.GOOS != "linux"
}

// clashing returns those of names that have another spelling among them.
func clashing(names ...[]string) map[string]bool {
	first, clashes := map[string]string{}, map[string]bool{}
	for _, name := range slices.Concat(names...) {
		folded := strings.ToLower(norm.NFC.String(name))
		if other, seen := first[folded]; !seen {
			first[folded] = name
		} else if other != name {
			clashes[name], clashes[other] = true, true
		}
	}
	return clashes
}

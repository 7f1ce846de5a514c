package guest

import (
	"cmp"
	"fmt"
	"os"
	"path/filepath"
	"time"
)

// expireGoTests keeps `go test` from taking a result from its cache, as `go clean -testcache` does. Go does not
// notice a change to a file that only a test's child reads, so such a pass may not be of these files.
func expireGoTests(env []string) {
	caches := cmp.Or(variable(env, "XDG_CACHE_HOME"), variable(env, "HOME")+"/.cache")
	dir := cmp.Or(variable(env, "GOCACHE"), caches+"/go-build")
	if filepath.IsAbs(dir) && exists(dir) { // where it cannot be written, Go cannot use it
		_ = os.WriteFile(filepath.Join(dir, GoTestExpiry), fmt.Appendln(nil, time.Now().AddDate(1, 0, 0).UnixNano()), 0o644)
	}
}

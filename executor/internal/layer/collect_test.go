package layer

import (
	"os"
	"strings"
	"testing"
	"time"

	"understudy/internal/dev/testkit"
)

func TestInstallsGoByAgeAndBySize(t *testing.T) {
	store := testkit.Dir(t)
	for name, hours := range map[string]time.Duration{"in-use": 0, "fits": 30, "past-the-size": 40, "old": 200} {
		testkit.Tree{name + "/" + manifestName: "", name + "/layer/file": strings.Repeat("x", 1<<20), name + ".lock": ""}.Write(t, store)
		for _, path := range []string{name, name + ".lock"} {
			testkit.Check(t, os.Chtimes(store+"/"+path, time.Time{}, time.Now().Add(-hours*time.Hour)))
		}
	}
	for _, step := range []struct {
		maxBytes int64
		left     string
	}{{1 << 30, "fits in-use past-the-size"}, {5 << 19, "fits in-use"}, {1, "in-use"}} {
		CollectInstalled(store, Keeping{Life: 168 * time.Hour, MaxBytes: step.maxBytes, InUse: 24 * time.Hour})
		testkit.Equal(t, testkit.Shell(t, store, `ls | grep -v '[^d]\.lock' | xargs`), step.left+"\n")
	}
}

package lockfile

import (
	"strings"
	"testing"
)

func TestOnlyOtherPackagesDiffer(t *testing.T) {
	const lock = `{"name": "a", "version": "1.0.0", "packages": {"": {"name": "a", "version": "1.0.0"}, "node_modules/b": {"version": "2.0.0"}}}`
	for _, c := range []struct {
		name, was, from, to string
		differs             bool
	}{
		{"package-lock.json", lock, "1.0.0", "1.0.1", false},
		{"package-lock.json", lock, "2.0.0", "2.0.1", true},
		{"package.json", `{"version": "1", "dependencies": {"b": "2"}}`, "1", "3", false},
		{"package.json", `{"version": "1", "dependencies": {"b": "2"}}`, "2", "3", true},
		{"requirements.txt", "a==1 # old\n", "# old", "\n# new", false},
		{"requirements.txt", "a @ file:a#egg=1\n", "1", "2", true},
		{"pyproject.toml", "[project]\nversion = '1'\ndependencies = ['b']\n", "1", "2", false},
		{"pyproject.toml", "[project]\nversion = '1'\ndependencies = ['b']\n", "'b'", "'c'", true},
	} {
		if now := strings.ReplaceAll(c.was, c.from, c.to); Differs(c.name, []byte(now), []byte(c.was)) != c.differs {
			t.Errorf("%s, now %q: want %t", c.name, now, c.differs)
		}
	}
}

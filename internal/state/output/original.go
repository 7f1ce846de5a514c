package output

import (
	"crypto/sha256"
	"fmt"
	"os"

	"understudy/internal/sys/fault"

	"github.com/moby/sys/atomicwriter"
)

// Keep saves content whole, and returns its SHA-256, which Read takes as an id.
func (s *Store) Keep(content string) (key string, err error) {
	if int64(len(content)) > s.maxBytes {
		return "", fault.OverLimit.Errorf("it has %d bytes, past the limit of %d (limits.max_read_bytes)", len(content), s.maxBytes)
	}
	if err := os.MkdirAll(s.db.Path(folder), 0o700); err != nil {
		return "", err
	}
	key = fmt.Sprintf("%x", sha256.Sum256([]byte(content)))
	return key, atomicwriter.WriteFile(s.db.Path(folder, key), []byte(content), 0o600)
}

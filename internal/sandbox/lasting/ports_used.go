package lasting

import (
	"os"
	"strconv"
)

// publishedFolder has an empty file for each port of the host that a sandbox has ever published.
const publishedFolder = "published"

func (s *Sandboxes) notePublished(port int) error {
	if err := os.MkdirAll(s.db.Path(publishedFolder), 0o700); err != nil {
		return err
	}
	return os.WriteFile(s.db.Path(publishedFolder, strconv.Itoa(port)), nil, 0o600)
}

// WasPublished reports whether a sandbox has ever served at a port of the host. A browser may still run its scripts at that origin.
func (s *Sandboxes) WasPublished(port int) bool {
	_, err := os.Stat(s.db.Path(publishedFolder, strconv.Itoa(port)))
	return err == nil
}

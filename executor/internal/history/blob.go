package history

import (
	"bytes"

	"understudy/internal/sys/gitrepo"
)

// maxBlobBytes is the most that Blob reads.
const maxBlobBytes = 64 << 20

// Blob returns the bytes of the file that git made an entry of its index from.
// It returns nil if the repository lacks them, or has them as a filter turned them.
func Blob(repo gitrepo.Repo, e gitrepo.Entry) []byte {
	var folders []storeFolder
	for _, dir := range repo.Stores() {
		folders = append(folders, storeFolder{dir, dir})
	}
	if e.Size() > maxBlobBytes {
		return nil
	}
	s, err := openStore(folders, repo.Format())
	if err != nil {
		return nil
	}
	defer s.close()
	content, err := s.read(e.ID)
	if err != nil || repo.Format().BlobID(int64(len(content)), bytes.NewReader(content)) != e.ID {
		return nil
	}
	if int64(len(content)) < e.Size() { // the size tells whether git took a CR from every line
		content = bytes.ReplaceAll(content, []byte("\n"), []byte("\r\n"))
	}
	if int64(len(content)) != e.Size() {
		return nil
	}
	return content
}

package layer

import (
	"errors"
	"io"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"understudy/executor"
	"understudy/internal/sys/bounded"
	"understudy/internal/sys/gitrepo"
	"understudy/internal/text/lazy"
)

const maxRescuedBytes = 512 << 20

var (
	objectFile = lazy.Compile(`^objects/([0-9a-f]{2}/[0-9a-f]+|pack/pack-[0-9a-f]+\.(pack|idx))$`)
	objectID   = lazy.Compile(`^([0-9a-f]{40}|[0-9a-f]{64})$`)
)

// rescue makes a bare repository of the objects that the container wrote, with a branch for each of some refs and for
// each stash. It borrows all else from the project's. It takes no config or hook, so git runs nothing when it reads it.
func (f writtenFiles) rescue(repo gitrepo.Repo, refs []string, dir string) error {
	branches := f.branches(repo, refs)
	config := "[core]\n\tbare = true\n"
	files := map[string]string{"HEAD": "ref: refs/heads/main\n", "objects/info/alternates": filepath.Join(repo.CommonDir, "objects") + "\n"}
	for name, id := range branches {
		if files["refs/heads/"+name] = id + "\n"; len(id) == 64 {
			config = "[core]\n\tbare = true\n\trepositoryformatversion = 1\n[extensions]\n\tobjectformat = sha256\n"
		}
	}
	files["config"] = config
	for name, content := range files {
		if _, err := create(filepath.Join(dir, name), strings.NewReader(content)); err != nil {
			return err
		}
	}
	room := int64(maxRescuedBytes)
	for _, path := range f.below(filepath.Join(repo.CommonDir, "objects")) {
		name := filepath.ToSlash(path[len(repo.CommonDir)+1:])
		if !objectFile.MatchString(name) {
			continue
		}
		err := f.read(path, func(content io.Reader) error {
			n, err := create(filepath.Join(dir, name), bounded.Reader(content, "git's objects", room))
			room -= n
			return err
		})
		if err != nil {
			return err
		}
	}
	return nil
}

// branches returns the ids of commits, by the names that they are rescued under.
func (f writtenFiles) branches(repo gitrepo.Repo, refs []string) map[string]string {
	branches := map[string]string{}
	for _, ref := range refs {
		id := f.line(filepath.Join(repo.CommonDir, ref))
		if name, isBranch := strings.CutPrefix(ref, "refs/heads/"); isBranch && objectID.MatchString(id) {
			branches[name] = id
		}
	}
	if !slices.Contains(refs, "refs/stash") {
		return branches
	}
	_ = f.read(filepath.Join(repo.CommonDir, "logs", "refs", "stash"), func(content io.Reader) error { // git keeps the stashes there
		log, err := io.ReadAll(io.LimitReader(content, 1<<20))
		for line := range strings.Lines(string(log)) {
			if fields := strings.Fields(line); len(fields) > 1 && objectID.MatchString(fields[1]) {
				branches["stash-"+fields[1][:8]] = fields[1]
			}
		}
		return err
	})
	return branches
}

func (f writtenFiles) read(path string, use func(io.Reader) error) (err error) {
	f.visit(path, func(s side) {
		if s.typ != executor.File {
			return
		}
		var r io.ReadCloser
		if r, err = s.open(); err == nil {
			err = errors.Join(use(io.LimitReader(r, s.size)), r.Close())
		}
	})
	return err
}

func create(path string, content io.Reader) (int64, error) {
	if err := os.MkdirAll(filepath.Dir(path), 0o700); err != nil {
		return 0, err
	}
	f, err := os.OpenFile(path, os.O_WRONLY|os.O_CREATE|os.O_EXCL, 0o600)
	if err != nil {
		return 0, err
	}
	n, err := io.Copy(f, content)
	return n, errors.Join(err, f.Close())
}

package guest

import (
	"archive/tar"
	"bufio"
	"errors"
	"io"
	"io/fs"
	"path/filepath"
	"slices"
	"strings"

	"understudy/executor"
	"understudy/internal/sys/bounded"
)

// saveHome writes a tar archive of a folder, less some paths, with names that start at it.
func saveHome(home string, skip []string, limit int64, to io.Writer) error {
	const headerBytes = 1 << 10
	var paths []string
	room := limit
	err := filepath.WalkDir(home, func(path string, e fs.DirEntry, err error) error {
		switch {
		case err != nil, path == home, executor.TypeOf(e.Type()) == executor.Special:
			return err
		case slices.Contains(skip, path) && e.IsDir():
			return fs.SkipDir
		case slices.Contains(skip, path):
			return nil
		}
		info, err := e.Info()
		if err != nil {
			return err
		}
		if paths, room = append(paths, path), room-info.Size()-headerBytes; room < 0 {
			return bounded.TooLarge("it", limit)
		}
		return nil
	})
	if err != nil {
		return err
	}
	buffered := bufio.NewWriterSize(to, 64<<10)
	archive := tar.NewWriter(buffered)
	for _, path := range paths {
		if err := packOne(archive, path, strings.TrimPrefix(path, home+"/")); err != nil {
			return err
		}
	}
	return errors.Join(archive.Close(), buffered.Flush())
}

// loadHome is the reverse. It writes nothing in those paths, by whatever link.
func loadHome(home string, skip []string, from io.Reader) error {
	for archive := tar.NewReader(bufio.NewReaderSize(from, 64<<10)); ; {
		h, err := archive.Next()
		if errors.Is(err, io.EOF) {
			return nil
		} else if err != nil {
			return err
		}
		item := Item{Path: filepath.Join(home, h.Name), Type: executor.TypeOf(h.FileInfo().Mode()), Mode: h.FileInfo().Mode().Perm(), Time: h.ModTime.UnixNano()}
		there, err := stat(item.Path)
		isSkipped := slices.ContainsFunc(skip, func(dir string) bool { return strings.HasPrefix(there.Path+"/", dir+"/") })
		if err != nil || isSkipped || there.Type != executor.Absent {
			continue
		}
		content := io.Reader(archive)
		if item.Type == executor.Symlink {
			content = strings.NewReader(h.Linkname)
		}
		if err = put(item.Path, item.Type, 0, content); err == nil && item.Type == executor.File {
			err = finish(item)
		}
		if err != nil {
			return err
		}
	}
}

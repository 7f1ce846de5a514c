package layer

import (
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"time"

	"understudy/internal/sys/inode"
)

// Keeping says which outputs of setup steps stay.
type Keeping struct {
	Life     time.Duration // since its last use
	MaxBytes int64         // of all; past it, those that were used longest ago go
	InUse    time.Duration // one that was used so lately may be in a container, and stays
}

// CollectInstalled removes outputs from store.
func CollectInstalled(store string, keep Keeping) {
	entries, _ := os.ReadDir(store)
	var outputs []fs.FileInfo
	for _, e := range entries {
		if info, err := e.Info(); err == nil && e.IsDir() {
			outputs = append(outputs, info)
		} else if err == nil && time.Since(info.ModTime()) > keep.Life { // the lock of an install
			_ = os.Remove(filepath.Join(store, e.Name()))
		}
	}
	slices.SortFunc(outputs, func(a, b fs.FileInfo) int { return b.ModTime().Compare(a.ModTime()) })
	if len(outputs) == 0 || time.Since(outputs[len(outputs)-1].ModTime()) < keep.InUse {
		return
	}
	var total int64
	for _, info := range outputs {
		dir, idle := filepath.Join(store, info.Name()), time.Since(info.ModTime())
		if total += installedBytes(dir); idle > keep.Life || total > keep.MaxBytes && idle > keep.InUse {
			_ = os.Remove(filepath.Join(dir, manifestName)) // first, so that no half of it is ever found
			_ = RemoveAll(dir)                              // the next collection tries again
		}
	}
}

// installedBytes walks an output once, and keeps the figure in it.
func installedBytes(dir string) (bytes int64) {
	note := filepath.Join(dir, "bytes")
	if noted, err := os.ReadFile(note); err == nil {
		bytes, _ = strconv.ParseInt(string(noted), 10, 64)
		return bytes
	}
	used, usedErr := os.Stat(dir)
	if _, err := os.Stat(filepath.Join(dir, manifestName)); err != nil || usedErr != nil { // it is being saved, or was cut short
		return 0
	}
	_ = filepath.Walk(dir, func(_ string, info fs.FileInfo, err error) error {
		if err == nil {
			bytes += inode.Of(info).Bytes
		}
		return nil
	})
	_ = os.WriteFile(note, strconv.AppendInt(nil, bytes, 10), 0o600) // or else it is walked again
	_ = os.Chtimes(dir, time.Time{}, used.ModTime())                 // that was no use of it
	return bytes
}

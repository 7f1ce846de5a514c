// Package inode reads what each system records of a file beyond fs.FileInfo.
package inode

import "time"

// Status identifies a file, and dates its last change.
type Status struct {
	Dev, Ino uint64
	Links    uint64
	Changed  time.Time
	UID, GID int
	Rdev     uint64
	Bytes    int64 // on disk
}

package layer

import (
	"errors"
	"os"
	"time"

	"understudy/internal/sys/inode"
)

// Stamp returns a moment that parts the host's edits: a file changed before the
// call has an earlier change time, and one changed after it has not. File times
// lag the clock by up to a tick, so it reads the moment off a file of its own.
func Stamp(file string) (time.Time, error) {
	began := time.Now()
	for try := 0; ; try++ {
		touchErr := os.Chmod(file, 0o700)
		info, err := os.Stat(file)
		if err := errors.Join(touchErr, err); err != nil {
			return time.Time{}, err
		}
		if stamp := inode.Of(info).Changed; stamp.After(began) {
			return stamp, nil
		}
		if time.Since(began) > 20*time.Millisecond { // this file system's times are coarser than a tick
			return began, nil
		}
		if try > 0 { // since Linux 6.13, a time that was just read is followed by an exact one
			time.Sleep(500 * time.Microsecond)
		}
	}
}

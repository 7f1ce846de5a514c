package limit

import "golang.org/x/sys/unix"

func free(dir string) int64 {
	var st unix.Statfs_t
	_ = unix.Statfs(dir, &st) // the walks go on without it
	return int64(st.Bavail) * st.Bsize
}

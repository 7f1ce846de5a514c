package limit

import "understudy/internal/sys/inode"

func free(dir string) int64 {
	left, _ := inode.Room(dir)
	return left
}

//go:build !linux

package inode

// Identity tells a file from any other that has had its path or its inode. It is "" where no time of birth is kept.
func Identity(string) string { return "" }

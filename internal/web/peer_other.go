//go:build !linux

package web

// isOfAnotherUser cannot tell here.
func isOfAnotherUser(string) bool { return false }

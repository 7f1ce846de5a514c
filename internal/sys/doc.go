// Package sys holds small helpers over the operating system and git's files, and the kinds of error (fault).
// They know of no feature, so any package may import them.
package sys

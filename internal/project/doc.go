// Package project holds what reads or runs the user's project as a whole, inside a container: its tests
// (testrun), the verdict on a check (check), what counts as a test (testfile), search and docs (codebase),
// and the repositories that remote mode serves (clones).
package project

// Package policy decides what a call may see, change and run: the roots, the
// denied and protected paths, the command whitelist and the child environment.
// It starts nothing and writes nothing.
package policy

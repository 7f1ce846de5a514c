// Package pty makes pseudo-terminals, on Linux. The libraries for that hand out files whose reads take no deadline.
package pty

// Size is that of a terminal, in characters.
type Size struct{ Rows, Columns uint16 }

package bounded

import (
	"fmt"
	"log/slog"
	"runtime/debug"
)

// CatchPanic must be deferred, directly, by every goroutine that works on what a caller, a project or a model supplied.
// It logs a panic, and sets err unless that is nil.
func CatchPanic(err *error) {
	if p := recover(); p != nil {
		slog.Error("a call panicked", "panic", p, "stack", string(debug.Stack()))
		if err != nil {
			*err = fmt.Errorf("this hit a bug in understudy (%v); the server's log has the trace to report", p)
		}
	}
}

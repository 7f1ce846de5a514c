package sandbox

import (
	"context"
	"fmt"
	"log/slog"

	"understudy/executor"
	"understudy/internal/text/advice"
)

type noticesKey struct{}

// WithNotices returns a context whose containers call tell, on any goroutine, with what should not wait for a result.
func WithNotices(ctx context.Context, tell func(notice string)) context.Context {
	return context.WithValue(ctx, noticesKey{}, tell)
}

// Notify passes a notice on to what WithNotices was given, or else to the log.
func Notify(ctx context.Context, notice string) {
	if tell, ok := ctx.Value(noticesKey{}).(func(string)); ok {
		tell(notice)
	} else {
		slog.Info(notice)
	}
}

// refusalsTo names each host at once, since a program may go on trying for minutes.
func refusalsTo(ctx context.Context) func(executor.Refusal) {
	return func(r executor.Refusal) {
		if r.Why != executor.NotListed {
			Notify(ctx, fmt.Sprintf("%s was refused: %s", r.Host, r.Why))
			return
		}
		Notify(ctx, r.Host+" was refused; "+advice.Of(ctx).Say(advice.AllowHost, advice.Facts{What: r.Entry()}))
	}
}

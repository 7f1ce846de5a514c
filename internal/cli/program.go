package cli

import (
	"context"
	"fmt"
	"log/slog"
	"os"

	"github.com/spf13/cobra"

	"understudy/internal/app"
	"understudy/internal/sandbox"
	"understudy/internal/state/job"
	"understudy/internal/state/output"
	"understudy/policy"
)

// ui is one run of the program: its global flags, its streams, and what its command has opened.
type ui struct {
	configFile   string
	json         bool
	hosts        []string
	out, err     *screen
	failureCodes map[*cobra.Command]failureCodes

	app  *app.App
	call *app.Call
}

func newUI() *ui {
	return &ui{out: newScreen(os.Stdout), err: newScreen(os.Stderr), failureCodes: map[*cobra.Command]failureCodes{}}
}

// open sets u.app.
func (u *ui) open(ctx context.Context, purpose app.Purpose) (err error) {
	if u.app, err = app.Open(ctx, app.Options{ConfigFile: u.configFile, Purpose: purpose}); err != nil {
		return err
	}
	u.warn(u.app.Config().Warnings...)
	return nil
}

// begin sets u.app and u.call.
func (u *ui) begin(ctx context.Context, purpose app.Purpose) (err error) {
	if err := u.open(ctx, purpose); err != nil {
		return err
	}
	if u.call, err = u.app.Begin(ctx, policy.Person()); err != nil {
		return err
	}
	return u.call.AllowHosts(ctx, u.hosts)
}

func (u *ui) close() {
	if u.app == nil {
		return
	}
	if err := u.app.Close(); err != nil {
		slog.Warn("the state was not tidied", "cause", err)
	}
}

// showProgress has the call's progress shown in a line that the next output replaces.
func (u *ui) showProgress() {
	u.call.Progress = func(p job.Progress) { u.err.showStatus(p.Message) }
}

// withNotices returns a context whose containers say at once what should not wait.
func (u *ui) withNotices(ctx context.Context) context.Context {
	return sandbox.WithNotices(ctx, func(notice string) { u.err.printf("%s %s\n", styled{yellow, "sandbox:"}, notice) })
}

// here returns the working directory, which must be in a root.
func (u *ui) here() (string, error) {
	cwd, err := os.Getwd()
	if err != nil {
		return "", fmt.Errorf("find the working directory: %w", err)
	}
	return u.call.Scope.Resolve(cwd)
}

// warn skips a warning that is empty.
func (u *ui) warn(warnings ...string) {
	for _, warning := range warnings {
		if warning != "" {
			u.err.printf("%s %s\n", styled{yellow, "warning:"}, warning)
		}
	}
}

// show prints a result as JSON if that was asked for, and else calls forPeople.
func (u *ui) show(result any, forPeople func()) error {
	if !u.json {
		forPeople()
		return u.out.failure
	}
	data, err := output.Marshal(result)
	if err != nil {
		return err
	}
	return u.out.json(data)
}

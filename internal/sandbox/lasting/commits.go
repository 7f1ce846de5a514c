package lasting

import (
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"slices"
	"time"

	"understudy/executor"
	"understudy/internal/sandbox"
	"understudy/internal/state"
	"understudy/internal/sys/bounded"
	"understudy/internal/text"
	"understudy/policy"
)

const (
	bundlesFolder  = state.Containers + "-bundles"
	maxBundleBytes = 512 << 20
	// clockMargin allows for an engine whose clock is behind. It adds only commits that the host has.
	clockMargin = 5 * time.Minute
)

// bundleScript prints a bundle of the branches and stashes that are newer than $1. A stash goes as a branch.
const bundleScript = `git stash list --format=%h | while read -r id; do git branch -f "stash-$id" "$id" >&2; done
exec git bundle create - --since="@$1" --branches`

// saveCommits keeps, as a git bundle, the work that no change can hold. The bundle is never read on this machine.
func (b *Box) saveCommits(ctx context.Context, staged *Staged) {
	i := slices.IndexFunc(staged.LeftOut, func(l executor.LeftOut) bool { return l.Reason == executor.Stranded })
	if i < 0 {
		return
	}
	path := b.all.db.Path(bundlesFolder, state.NewID()+".bundle")
	temp, err := b.all.db.WriteTemp(bundlesFolder, func(f *os.File) error { return b.writeBundle(ctx, f) })
	if err == nil {
		err = os.Rename(temp, path)
	}
	if err != nil {
		staged.Warnings = append(staged.Warnings, "its commits could not be saved: "+err.Error())
		return
	}
	staged.LeftOut = slices.Delete(slices.Clone(staged.LeftOut), i, i+1)
	fetch := text.JoinCommand([]string{"git", "fetch", path, "+refs/heads/*:refs/remotes/sandbox/*"})
	staged.Warnings = append(staged.Warnings, "work that it left on another branch or in a stash is not staged; to get that: "+fetch)
}

func (b *Box) writeBundle(ctx context.Context, to io.Writer) error {
	from, printed := io.Pipe()
	copied := make(chan error)
	go func() {
		_, err := io.Copy(to, bounded.Reader(from, "the bundle", maxBundleBytes))
		_ = from.Close()
		copied <- err
	}()
	since := fmt.Sprint(b.OpenedAt.Add(-clockMargin).Unix())
	ran, err := b.session.Exec(ctx, sandbox.Command{
		Argv: []string{"sh", "-c", bundleScript, "sh", since}, By: policy.Person(), Helper: true, Timeout: 60, Stdout: printed,
	})
	if err == nil && ran.ExitCode != 0 {
		err = fmt.Errorf("git exited with code %d: %s", ran.ExitCode, text.Shorten(ran.Stderr, 200))
	}
	return errors.Join(err, printed.Close(), <-copied)
}

package clones

import (
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"strconv"
	"strings"

	"understudy/internal/forge"
	"understudy/internal/sys/fault"
	"understudy/internal/text/lazy"
	"understudy/policy"
)

// Pulls checks out pull requests. Its clones are kept, so that a review fetches little and finds its caches.
type Pulls struct {
	git git
	dir string
}

// NewPulls takes the forge's address and token, and the folder for the clones.
func NewPulls(scope *policy.Scope, site, token, dir string) (Pulls, error) {
	if _, err := scope.Helper("git"); err != nil {
		return Pulls{}, fmt.Errorf("pull requests are fetched with git: %w", err)
	}
	return Pulls{newGit(scope, site, token, "review.url and the forge's token"), dir}, nil
}

const (
	headRef = "refs/review/head"
	baseRef = "refs/review/base"
)

var commitID = lazy.Compile(`^[0-9a-f]{40}([0-9a-f]{24})?$`)

// CheckOut puts a pull request's head into one of its repository's clones, which nothing else may be using.
// It returns the folder, and the name that the base has there. A failure that may pass is fault.Unavailable.
func (p Pulls) CheckOut(ctx context.Context, at forge.Ref, slot int, head, branch string) (dir, base string, err error) {
	if !commitID.MatchString(head) || strings.ContainsAny(branch, ":*") {
		return "", "", fmt.Errorf("the forge names the commit %q and the branch %q, which git cannot have", head, branch)
	}
	dir = filepath.Join(p.dir, at.Owner+"+"+at.Name, strconv.Itoa(slot))
	// The mark outlasts a git that was cut short, whose locks and half-written files are not to be trusted.
	mark := dir + ".busy"
	if _, err := os.Stat(mark); err == nil {
		if err := os.RemoveAll(dir); err != nil {
			return "", "", fault.Unavailable.Errorf("%w", err)
		}
	}
	if err := errors.Join(os.MkdirAll(dir, 0o700), os.WriteFile(mark, nil, 0o600)); err != nil {
		return "", "", err
	}
	if err := p.update(ctx, dir, at, head, branch); errors.Is(err, fault.OverLimit) {
		return "", "", err
	} else if err != nil {
		return "", "", fault.Unavailable.Errorf("%w", err)
	}
	return dir, baseRef, os.Remove(mark)
}

func (p Pulls) update(ctx context.Context, dir string, at forge.Ref, head, branch string) error {
	format := "sha1"
	if len(head) > 40 {
		format = "sha256"
	}
	git := func(args ...string) error {
		_, err := p.git.run(ctx, append([]string{"-C", dir, "-c", "core.hooksPath=" + os.DevNull, "-c", "gc.autoDetach=false", "-c", "maintenance.autoDetach=false"}, args...)...)
		return err
	}
	if err := git("init", "-q", "--template=", "--object-format="+format); err != nil {
		return err
	}
	refs := []string{fmt.Sprintf("+refs/pull/%d/head:%s", at.Number, headRef), "+refs/heads/" + branch + ":" + baseRef}
	if err := git(append([]string{"fetch", "-q", "--no-tags", "--no-recurse-submodules", "--no-write-fetch-head", "--", p.git.base + at.Repo.String() + ".git"}, refs...)...); err != nil {
		return err
	}
	if err := p.checkSize(ctx, dir, head); err != nil {
		return err
	}
	if err := git("checkout", "-q", "--force", "--detach", head, "--"); err != nil {
		return err
	}
	return git("clean", "-qffdx")
}

const maxTreeBytes = 4 << 30

// checkSize refuses a commit that would fill the disk. A few small objects can stand for any number of files.
func (p Pulls) checkSize(ctx context.Context, dir, commit string) error {
	listed, err := p.git.run(ctx, "-C", dir, "ls-tree", "-r", "--long", commit, "--")
	var total int64
	for line := range strings.Lines(listed) {
		if fields := strings.Fields(line); len(fields) > 3 {
			size, _ := strconv.ParseInt(fields[3], 10, 64) // a submodule has none
			total += size
		}
	}
	if total > maxTreeBytes {
		return fault.OverLimit.Errorf("the commit's files are past the limit of %d GiB", maxTreeBytes>>30)
	}
	return err
}

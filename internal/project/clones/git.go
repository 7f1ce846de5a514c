package clones

import (
	"cmp"
	"context"
	"encoding/base64"
	"fmt"
	"io"
	"os"
	"slices"
	"strings"
	"time"

	"understudy/internal/config"
	"understudy/internal/sys/bounded"
	"understudy/internal/text"
	"understudy/internal/text/lazy"
	"understudy/policy"
)

// git runs on the host, but only in folders that it has made, and with no config
// but its own. So no hook, filter or helper exists for a repository's files to name.
type git struct {
	scope    *policy.Scope
	base     string
	env      []string
	settings string // what to check after a failure
}

const (
	gitTimeout = 15 * time.Minute
	maxPrinted = 64 << 20
)

func newGit(scope *policy.Scope, site, token, settings string) git {
	g := git{scope: scope, base: strings.TrimSuffix(site, "/") + "/", settings: settings}
	g.env = []string{"GIT_CONFIG_GLOBAL=" + os.DevNull, "GIT_CONFIG_NOSYSTEM=1", "GIT_TERMINAL_PROMPT=0", "GIT_ALLOW_PROTOCOL=https:http:file"}
	if token != "" { // in no argument and no file
		g.env = append(g.env, "GIT_CONFIG_COUNT=1", "GIT_CONFIG_KEY_0=http."+g.base+".extraHeader",
			"GIT_CONFIG_VALUE_0=Authorization: Basic "+base64.StdEncoding.EncodeToString([]byte("x-access-token:"+token)))
	}
	return g
}

var otherGitVariable = lazy.Compile(`^GIT_(DIR|WORK_TREE|INDEX_FILE|OBJECT_DIRECTORY|COMMON_DIR|CONFIG\w*|ASKPASS)=`)

func (g git) run(ctx context.Context, args ...string) (string, error) {
	ctx, cancel := context.WithTimeout(ctx, gitTimeout)
	defer cancel()
	cmd, err := g.scope.HelperCommand(ctx, "git", args...)
	if err != nil {
		return "", err
	}
	var stderr strings.Builder
	cmd.Env, cmd.Stderr, cmd.WaitDelay = append(slices.DeleteFunc(cmd.Env, otherGitVariable.MatchString), g.env...), &stderr, time.Second
	stdout, err := cmd.StdoutPipe()
	if err = cmp.Or(err, cmd.Start()); err != nil {
		return "", err
	}
	printed, unread := io.ReadAll(bounded.Reader(stdout, "git's list of the files", maxPrinted))
	if unread != nil {
		cancel()
	}
	if err := cmd.Wait(); unread != nil {
		return "", unread
	} else if err != nil {
		return "", fmt.Errorf("git: %s; check %s", text.Shorten(cmp.Or(strings.TrimSpace(stderr.String()), err.Error()), 500), g.settings)
	}
	return strings.TrimSpace(string(printed)), nil
}

func (g git) url(repo config.Repo) string { return g.base + repo.Name + ".git" }

// hasMoved reports whether the repository's ref now names another commit. A commit's own id never does.
func (g git) hasMoved(ctx context.Context, repo config.Repo, commit string) (bool, error) {
	ref := cmp.Or(repo.Ref, "HEAD")
	listed, err := g.run(ctx, "ls-remote", "--", g.url(repo), ref, ref+"^{}")
	for line := range strings.Lines(listed) {
		id, name, _ := strings.Cut(strings.TrimSuffix(strings.TrimSpace(line), "^{}"), "\t")
		if id == commit && slices.Contains([]string{ref, "refs/" + ref, "refs/heads/" + ref, "refs/tags/" + ref}, name) {
			return false, nil
		}
	}
	return err == nil && ref != commit, err
}

// checkOut replaces dir by a shallow clone, and returns its commit.
func (g git) checkOut(ctx context.Context, repo config.Repo, dir string) (commit string, err error) {
	if err := os.RemoveAll(dir); err != nil {
		return "", err
	}
	for _, args := range [][]string{
		{"init", "-q", "--template=", "--", dir},
		{"-C", dir, "fetch", "-q", "--depth=1", "--no-tags", "--no-recurse-submodules", "--", g.url(repo), cmp.Or(repo.Ref, "HEAD")},
		{"-C", dir, "-c", "core.hooksPath=" + os.DevNull, "checkout", "-q", "--detach", "FETCH_HEAD"},
		{"-C", dir, "rev-parse", "HEAD"},
	} {
		if commit, err = g.run(ctx, args...); err != nil {
			return "", err
		}
	}
	return commit, nil
}

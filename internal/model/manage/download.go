package manage

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"understudy/internal/state/output"
	"understudy/internal/text/lazy"
	"understudy/policy"
)

// Download names files on Hugging Face. All but Repo is optional.
type Download struct {
	Repo     string
	Include  string // a glob
	LocalDir string // default: hf's cache
	Revision string
}

// Downloaded is where the files are.
type Downloaded struct {
	Repo string `json:"repo"`
	Path string `json:"path,omitempty"`
}

var repoName = lazy.Compile(`^\w[\w.-]*(/\w[\w.-]*)?$`)

// Download runs the hf CLI on the host, with the user's login. It calls begun once the request has been checked.
func (l *Library) Download(ctx context.Context, scope *policy.Scope, d Download, begun func(Downloaded), progress Progress) (*Downloaded, error) {
	if !repoName.MatchString(d.Repo) {
		return nil, fmt.Errorf("%q is not a repository's name, such as Qwen/Qwen3-8B-GGUF", d.Repo)
	}
	dir, err := l.folder(scope, d.LocalDir)
	if err != nil {
		return nil, fmt.Errorf("local_dir: %w", err)
	}
	args := []string{"download", d.Repo}
	for _, flag := range [][2]string{{"include", d.Include}, {"local-dir", dir}, {"revision", d.Revision}} {
		if flag[1] != "" {
			args = append(args, "--"+flag[0]+"="+flag[1])
		}
	}
	cmd, err := scope.HelperCommand(ctx, "hf", args...)
	if err != nil {
		return nil, fmt.Errorf("%w, as with `pipx install huggingface_hub`", err)
	}
	begun(Downloaded{Repo: d.Repo})
	printed, said := output.NewCapture(4000), output.NewCapture(8000)
	cmd.Stdout, cmd.Stderr, cmd.WaitDelay = printed, said, time.Second
	watched := cmp.Or(dir, filepath.Join(hubCache(), "models--"+strings.ReplaceAll(d.Repo, "/", "--")))
	if err = cmd.Start(); err == nil {
		err = watch(cmd.Wait, func() { progress("downloading", sizeOf(watched), 0) })
	}
	stdout, _ := printed.Close()
	stderr, _ := said.Close()
	if err != nil {
		return nil, cmp.Or(cancelled(ctx, "another download goes on from there"), fmt.Errorf("hf failed (%w):\n%s", err, lastLines(stderr)))
	}
	path := cmp.Or(dir, snapshot.FindString(stdout), watched)
	if !hasFiles(path) {
		return nil, fmt.Errorf("no file of %s matches %q; * stands for any text", d.Repo, cmp.Or(d.Include, "*"))
	}
	return &Downloaded{d.Repo, path}, nil
}

var snapshot = lazy.Compile(`(?m)(?:[A-Z]:\\|/).*snapshots.[0-9a-f]+$`)

func lastLines(printed string) string {
	lines := strings.Split(strings.TrimSpace(printed), "\n")
	return output.Gist(strings.Join(lines[max(len(lines)-8, 0):], "\n"), 800)
}

// watch tells of the bytes on disk, since hf prints no progress into a pipe.
func watch(wait func() error, look func()) error {
	done := make(chan error, 1)
	go func() { done <- wait() }()
	for {
		select {
		case err := <-done:
			look()
			return err
		case <-time.After(300 * time.Millisecond):
			look()
		}
	}
}

func hubCache() string {
	home, _ := os.UserHomeDir()
	cache := cmp.Or(os.Getenv("XDG_CACHE_HOME"), filepath.Join(home, ".cache"))
	return cmp.Or(os.Getenv("HF_HUB_CACHE"), filepath.Join(cmp.Or(os.Getenv("HF_HOME"), filepath.Join(cache, "huggingface")), "hub"))
}

func sizeOf(dir string) (bytes int64) {
	_ = filepath.Walk(dir, func(_ string, info fs.FileInfo, _ error) error { // files come and go meanwhile
		if info != nil && info.Mode().IsRegular() {
			bytes += info.Size()
		}
		return nil
	})
	return bytes
}

func hasFiles(dir string) bool {
	entries, _ := os.ReadDir(dir)
	return slices.ContainsFunc(entries, func(e fs.DirEntry) bool { return e.Name() != ".cache" })
}

// folder allows only a place where a stranger's files replace nothing, and no program obeys them.
func (l *Library) folder(scope *policy.Scope, dir string) (string, error) {
	if dir == "" {
		return "", nil
	}
	cfg := l.settings.Now()
	home, _ := os.UserHomeDir()
	if rest, ok := strings.CutPrefix(dir, "~/"); ok && home != "" {
		dir = filepath.Join(home, rest)
	}
	if cfg.Locked || !filepath.IsAbs(dir) {
		return "", errors.New("it must be an absolute path, and the settings not locked; leave it out for hf's own cache")
	}
	dir = policy.RealPath(dir)
	_, earlier := os.Stat(filepath.Join(dir, ".cache", "huggingface", "download"))
	hidden := strings.Contains(strings.ReplaceAll(filepath.ToSlash(dir)+"/", "/.cache/", "/"), "/.")
	switch {
	case scope.Contains(dir):
		return "", fmt.Errorf("%s is in a root, which only a commit may change; choose a folder outside", dir)
	case hidden || scope.Denied(dir) || policy.Within(dir, policy.RealPath(cfg.Path)):
		return "", fmt.Errorf("%s is in a dot-folder or holds understudy's own files, and programs obey what is there; choose another", dir)
	case hasFiles(dir) && earlier != nil:
		return "", fmt.Errorf("%s holds files that hf did not put there; choose a new or empty folder", dir)
	}
	return dir, nil
}

package reviewbot

import (
	"bufio"
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"path/filepath"
	"slices"
	"strconv"
	"strings"

	"github.com/bluekeyes/go-gitdiff/gitdiff"

	"understudy/executor"
	"understudy/internal/sandbox"
	"understudy/internal/state/output"
	"understudy/internal/sys/fault"
	"understudy/internal/text"
	"understudy/internal/text/lazy"
	"understudy/policy"
)

var usualConventions = []string{"AGENTS.md", "CLAUDE.md", ".github/copilot-instructions.md", "qwen-memory/project-conventions.md", "CONTRIBUTING.md"}

// plainGit runs no hook, and no filter.
var plainGit = []string{
	"git", "-c", "core.hooksPath=/dev/null", "-c", "filter.lfs.process=", "-c", "filter.lfs.clean=", "-c", "filter.lfs.smudge=", "-c", "filter.lfs.required=false",
}

// gitError is git's own refusal.
type gitError struct{ said string }

func (e gitError) Error() string { return "git: " + e.said }

func git(ctx context.Context, session *sandbox.Session, args ...string) (string, error) {
	return gitWith(ctx, session, nil, args...)
}

// gitOn gives git some names on its input, unless there are none.
func gitOn(ctx context.Context, session *sandbox.Session, names []string, args ...string) (err error) {
	if len(names) > 0 {
		_, err = gitWith(ctx, session, strings.NewReader(strings.Join(names, "\x00")+"\x00"), args...)
	}
	return err
}

func gitWith(ctx context.Context, session *sandbox.Session, input io.Reader, args ...string) (string, error) {
	limit := int(session.Config.Limits.MaxReadBytes)
	printed := output.NewCapture(limit)
	ran, err := session.Exec(ctx, sandbox.Command{
		Helper: true,
		Argv:   slices.Concat(plainGit, args), By: policy.Operator(),
		Stdin: input, Stdout: printed, Env: []string{"GIT_LITERAL_PATHSPECS=1"},
	})
	said, _ := printed.Close()
	switch {
	case err != nil:
		return "", sandbox.Cause(ctx, err)
	case ran.ExitCode > 125 && ran.ExitCode != 128:
		return "", fmt.Errorf("git could not run in the container: %s", strings.Join(append(ran.Hints, ran.Stderr), " "))
	case ran.ExitCode != 0:
		return "", gitError{strings.TrimSpace(ran.Stderr)}
	case printed.Cut():
		return "", fault.OverLimit.Errorf("the change is past the limit of %d bytes (limits.max_read_bytes)", limit)
	}
	return strings.TrimSuffix(said, "\n"), nil
}

func findBase(ctx context.Context, session *sandbox.Session, ref string) (head, base string, err error) {
	refused := func(err error) bool { return errors.As(err, new(gitError)) }
	if head, err = git(ctx, session, "rev-parse", "--verify", "HEAD"); err != nil {
		return "", "", fmt.Errorf("the repository has no commit that can be read: %w", err)
	}
	shallow, _ := git(ctx, session, "rev-parse", "--is-shallow-repository")
	deepen := ""
	if shallow == "true" {
		deepen = "; this clone is shallow, so run `git fetch --unshallow`, or give actions/checkout `fetch-depth: 0`"
	}
	named, err := git(ctx, session, "rev-parse", "--verify", "--quiet", "--end-of-options", ref+"^{commit}")
	if refused(err) {
		return "", "", fmt.Errorf("--base: the repository has no commit %q; fetch it, or try origin/%s%s", text.Shorten(ref, 100), text.Shorten(ref, 100), deepen)
	} else if err != nil {
		return "", "", err
	}
	if base, err = git(ctx, session, "merge-base", named, head); refused(err) {
		return "", "", fmt.Errorf("%s and HEAD have no merge base%s", ref, cmp.Or(deepen, "; they share no history"))
	}
	return head, base, err
}

// addAll puts the work tree into the index.
func addAll(ctx context.Context, session *sandbox.Session) error {
	// This outranks the change's own .gitattributes, which could call a file binary to hide it.
	attributes, err := git(ctx, session, "rev-parse", "--path-format=absolute", "--git-path", "info/attributes")
	if err == nil {
		err = session.Put(ctx, attributes, executor.File, 0, strings.NewReader("* !diff\n"))
	}
	if err == nil {
		_, err = git(ctx, session, "add", "--all")
	}
	if err != nil {
		return err
	}
	return unaddUnedited(ctx, session)
}

// modifiedFile matches a record of `git diff --raw -z`: the new mode, the old content's id, and the name.
var modifiedFile = lazy.Compile(`:100\d+ (100\d+) (\w+) \w+ M\x00([^\x00\r\n]+)\x00`)

// unaddUnedited takes back what only git's conversions made of a file that is as it was committed, as with CRLF under the attribute text.
func unaddUnedited(ctx context.Context, session *sandbox.Session) error {
	raw, err := git(ctx, session, "diff", "--cached", "--raw", "-z", "--no-renames", "--no-abbrev", "--diff-filter=M", "HEAD", "--")
	files := modifiedFile.FindAllStringSubmatch(raw, -1)
	if err != nil || len(files) == 0 {
		return err
	}
	var paths strings.Builder
	for _, m := range files {
		paths.WriteString("./" + m[3] + "\n")
	}
	hashed, err := gitWith(ctx, session, strings.NewReader(paths.String()), "hash-object", "--no-filters", "--stdin-paths")
	ids := strings.Fields(hashed)
	if _, isRefused := errors.AsType[gitError](err); isRefused { // one is in the index alone
		return nil
	} else if err != nil {
		return err
	}
	var entries []string
	for i, m := range files {
		if mode, committed, name := m[1], m[2], m[3]; ids[i] == committed {
			entries = append(entries, mode+" "+committed+"\t"+name)
		}
	}
	return gitOn(ctx, session, entries, "update-index", "-z", "--index-info")
}

func diff(ctx context.Context, session *sandbox.Session, base string) ([]*gitdiff.File, error) {
	patch, err := git(ctx, session, "diff", "--cached", "--find-renames", "--no-ext-diff", "--no-textconv", "--no-color", "--ignore-submodules=none", fmt.Sprint("-U", contextLines), base, "--")
	if err != nil {
		return nil, err
	}
	files, _, err := gitdiff.Parse(strings.NewReader(patch + "\n"))
	return files, err
}

// readConventions takes them from the base, so that the change cannot rewrite the rules that it is held to.
func (v *run) readConventions(ctx context.Context, session *sandbox.Session, base string) (string, error) {
	names, all := v.Conventions, ""
	if v.NoModel {
		return "", nil
	} else if names == nil {
		names = usualConventions
	}
	for _, name := range names {
		if err := v.scope.Check(filepath.Join(session.Dir, name)); err != nil && v.Conventions != nil {
			return "", fmt.Errorf("--conventions: %w", err)
		} else if err != nil {
			continue
		}
		content, err := git(ctx, session, "cat-file", "blob", base+":"+filepath.ToSlash(filepath.Clean(name)))
		if err != nil && v.Conventions != nil {
			return "", fmt.Errorf("--conventions: the base has no file %s: %w", name, err)
		}
		all += text.Decode(content) + "\n"
	}
	return strings.TrimSpace(all), nil
}

// readFiles returns those of the named files that a commit has or, if that is "", the index.
func readFiles(ctx context.Context, session *sandbox.Session, commit string, names []string) (map[string][]byte, error) {
	contents := map[string][]byte{}
	if len(names) == 0 {
		return contents, nil
	}
	var asked strings.Builder
	for _, name := range names {
		if strings.ContainsAny(name, "\r\n") {
			return nil, fmt.Errorf("the name %q has a line break", name)
		}
		asked.WriteString(commit + ":./" + name + "\n")
	}
	printed, err := gitWith(ctx, session, strings.NewReader(asked.String()), "cat-file", "--batch=%(objectsize)")
	answers := bufio.NewReader(strings.NewReader(printed + "\n"))
	for _, name := range names {
		header, _ := answers.ReadString('\n')
		if size, missing := strconv.ParseInt(strings.TrimSpace(header), 10, 64); missing == nil {
			contents[name], _ = io.ReadAll(io.LimitReader(answers, size)) // from memory
			_, _ = answers.ReadByte()
		}
	}
	return contents, err
}

package reviewbot

import (
	"cmp"
	"context"
	"crypto/sha256"
	"errors"
	"fmt"
	"io"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/bluekeyes/go-gitdiff/gitdiff"

	"understudy/internal/sandbox"
	"understudy/internal/sandbox/lockfile"
	"understudy/internal/sys/gitrepo"
	"understudy/internal/text"
	"understudy/internal/text/lazy"
)

// gap notes something that could not be checked. Its id holds for this head alone.
func (v *run) gap(format string, args ...any) {
	message := fmt.Sprintf(format, args...)
	if gap := (Gap{ID: idOf(v.subject.head, message), Message: message}); !slices.Contains(v.report.Gaps, gap) {
		v.report.Gaps = append(v.report.Gaps, gap)
	}
}

// noteDenied takes the denied files out of the change.
func (v *run) noteDenied(ctx context.Context, session *sandbox.Session) error {
	s := v.subject
	tracked, err := git(ctx, session, "ls-files", "-z")
	if err != nil {
		return err
	}
	changed, err := git(ctx, session, "diff", "--cached", "--name-only", "--no-renames", "-z", s.base, "--")
	if err != nil {
		return err
	}
	isShown := func(name string) bool { return name == "" || !v.scope.Denied(s.abs(name)) }
	denied := slices.DeleteFunc(strings.Split(tracked, "\x00"), isShown)
	if len(denied) > 0 {
		v.warn("deny_globs hides %s that git tracks, such as %s; neither side has them", text.Count(len(denied), "file"), denied[0])
	}
	edited := slices.DeleteFunc(denied, func(name string) bool { return !gitrepo.Edited(s.abs(name)) })
	for _, name := range append(slices.DeleteFunc(strings.Split(changed, "\x00"), isShown), edited...) {
		v.gap("%s changed, and is denied, so neither a check nor the model saw that", name)
	}
	s.files = slices.DeleteFunc(s.files, func(f *gitdiff.File) bool {
		if !isShown(f.OldName) && f.IsRename {
			v.report.Unread = append(v.report.Unread, Unread{f.NewName, "it is much like a denied file"})
		}
		if f.IsRename && isShown(f.OldName) != isShown(f.NewName) {
			s.unrewound = f.NewName
		}
		return !isShown(f.OldName) || !isShown(f.NewName)
	})
	return nil
}

// hasUncommitted comes after addAll. Denied files, and those of Git LFS, differ from their commit only in the container.
func (v *run) hasUncommitted(ctx context.Context, session *sandbox.Session) (bool, error) {
	changed, err := git(ctx, session, "diff", "--cached", "--name-only", "--no-renames", "-z", "HEAD", "--")
	if err != nil || changed == "" {
		return false, err
	}
	stored, err := pointers(ctx, session, "HEAD")
	return slices.ContainsFunc(strings.Split(changed, "\x00"), func(name string) bool {
		path := v.subject.abs(name)
		return name != "" && !v.scope.Denied(path) && (stored[name] == "" || hashOf(v.subject.top, path) != stored[name])
	}), err
}

var pointerLine = lazy.Compile(`(?m)([^\x00\n]+)\x002\x00oid sha256:([0-9a-f]{64})$`)

// pointers returns the hash that each file of Git LFS stands for, in a commit or, if that is "", in the index.
func pointers(ctx context.Context, session *sandbox.Session, commit string) (map[string]string, error) {
	found, err := git(ctx, session, "grep", "-I", "-n", "-z", "-E", "--all-match", "-e", `^version https://git-lfs\.`, "-e", `^oid sha256:`, cmp.Or(commit, "--cached"), "--")
	if refusal, ok := errors.AsType[gitError](err); err != nil && (!ok || refusal.said != "") { // or else it found none
		return nil, err
	}
	hashes := map[string]string{}
	for _, match := range pointerLine.FindAllStringSubmatch(found, -1) {
		hashes[strings.TrimPrefix(match[1], commit+":")] = match[2]
	}
	return hashes, nil
}

// notePointers deals with Git LFS, without its program, which an image may lack. A file that was only fetched is no change.
func (v *run) notePointers(ctx context.Context, session *sandbox.Session) error {
	s := v.subject
	was, err := pointers(ctx, session, s.base)
	if err != nil {
		return err
	}
	now, err := pointers(ctx, session, "")
	if err != nil {
		return err
	}
	for _, name := range slices.Sorted(maps.Keys(now)) {
		if now[name] != was[name] && hashOf(s.top, s.abs(name)) != now[name] {
			v.gap("%s changed, and only its Git LFS pointer is here; run `git lfs pull`, or give actions/checkout `lfs: true`", name)
		}
	}
	var fetched strings.Builder
	s.stored = map[string]string{}
	for name, hash := range was {
		switch object := gitrepo.LFSObject(s.top, hash); {
		case now[name] == hash:
		case hashOf(s.top, s.abs(name)) == hash:
			fetched.WriteString(name + "\x00")
		case object != "" && hashOf(filepath.Dir(object), object) == hash:
			s.stored[name] = object
		default:
			s.unrewound = name
		}
	}
	if fetched.Len() > 0 {
		_, err = gitWith(ctx, session, strings.NewReader(fetched.String()), "restore", "--source", s.base, "--staged", "--pathspec-from-file=-", "--pathspec-file-nul")
	}
	return err
}

func hashOf(top, path string) string {
	f, err := gitrepo.OpenIn(top, path)
	if err != nil {
		return ""
	}
	defer f.Close()
	hash := sha256.New()
	_, _ = io.Copy(hash, f) // a short read gives another hash
	return fmt.Sprintf("%x", hash.Sum(nil))
}

func (v *run) noteSubmodules() {
	for _, f := range v.subject.files {
		if f.OldMode != submoduleMode && f.NewMode != submoduleMode {
			continue
		}
		v.subject.unrewound = nameOf(f)
		if entries, _ := os.ReadDir(v.subject.abs(nameOf(f))); len(entries) == 0 && !f.IsDelete {
			v.gap("the submodule %s changed, and is not checked out; run `git submodule update --init`", nameOf(f))
		}
	}
}

// baseLockfiles returns what an install is to find on the base.
func (v *run) baseLockfiles() map[string][]byte {
	s, files := v.subject, map[string][]byte{}
	for _, name := range s.names() {
		if v.keyFiles().Cover(s.abs(name)) {
			files[s.abs(name)] = s.was[name]
		}
	}
	return files
}

// noteUninstalled takes the runners that a check started.
func (v *run) noteUninstalled(runners []string) {
	s := v.subject
	for _, name := range s.names() {
		ecosystem := lockfile.Of(name)
		differs := ecosystem != nil && ecosystem.MayServe(runners) && lockfile.Differs(name, s.now[name], s.was[name])
		switch isKey := v.keyFiles().Cover(s.abs(name)); {
		case s.staged != nil && (differs || isKey):
			v.gap("%s changed, and a staged change's own packages are not installed, so both sides ran on the project's", name)
		case differs && !isKey:
			v.gap("%s changed, and both sides ran on whatever packages are installed here; name the install in sandbox.setup, so that each side has its own", name)
		}
	}
}

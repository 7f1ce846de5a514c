package reviewbot

import (
	"cmp"
	"context"
	"fmt"
	"maps"
	"path/filepath"
	"slices"

	"github.com/bluekeyes/go-gitdiff/gitdiff"

	"understudy/executor"
	"understudy/internal/change"
	"understudy/internal/project/strength"
	"understudy/internal/project/testfile"
	"understudy/internal/sandbox"
	"understudy/internal/sandbox/lockfile"
	"understudy/internal/sys/gitrepo"
	"understudy/policy"
)

// subject is the change under review.
type subject struct {
	top         string
	base, head  string
	files       []*gitdiff.File
	conventions string
	messages    string               // of its commits, or its summary
	needs       *policy.Dependencies // the base's

	staged *change.Change // nil for the work tree

	// The content on each side of those changed files that bear on a check, by name.
	was, now map[string][]byte
	// stored gives, for a changed file of Git LFS, where the local store has the base's.
	stored map[string]string
	// rewound has the changed files as the base has them, by path, if there is an install. digest stands for the head's files.
	rewound map[string]executor.Former
	digest  string
	// unrewound names a changed file that the base cannot have as it was, or is "".
	unrewound string
}

const (
	contextLines  = 10
	submoduleMode = 0o160000
)

func (v *run) describe(ctx context.Context) (err error) {
	session, err := v.Sandbox.OpenAs(ctx, v.scope, sandbox.Opening{Bare: true})
	if err != nil {
		return err
	}
	defer session.End()
	s := &subject{top: session.Dir}
	v.subject = s
	if s.head, s.base, err = findBase(ctx, session, v.Base); err != nil {
		return err
	}
	if err := addAll(ctx, session); err != nil {
		return err
	}
	if v.report.Uncommitted, err = v.hasUncommitted(ctx, session); err != nil {
		return err
	}
	if err := v.notePointers(ctx, session); err != nil {
		return err
	}
	if s.files, err = diff(ctx, session, s.base); err != nil {
		return err
	}
	if err := v.noteDenied(ctx, session); err != nil {
		return err
	}
	v.noteSubmodules()
	if len(s.files) == 0 && len(v.report.Gaps) == 0 {
		v.warn("nothing differs from the base")
	}
	if err := v.readVersions(ctx, session); err != nil {
		return err
	}
	if err := v.readRewound(ctx, session); err != nil {
		return err
	}
	if !v.NoModel {
		if s.messages, err = git(ctx, session, "log", "--no-merges", "--no-show-signature", "--max-count=20", "--format=%B", s.base+"..HEAD", "--"); err != nil {
			return err
		}
	}
	if s.needs, err = v.readDependencies(ctx, session, s.base); err != nil {
		return err
	}
	s.conventions, err = v.readConventions(ctx, session, s.base)
	return err
}

func (s *subject) abs(name string) string { return filepath.Join(s.top, filepath.FromSlash(name)) }

// names returns the changed paths, with both of each rename.
func (s *subject) names() (names []string) {
	for _, f := range s.files {
		names = append(names, f.OldName, f.NewName)
	}
	return slices.DeleteFunc(slices.Compact(slices.Sorted(slices.Values(names))), func(name string) bool { return name == "" })
}

// file returns the diff of a changed file, by its last name.
func (s *subject) file(name string) *gitdiff.File {
	if i := slices.IndexFunc(s.files, func(f *gitdiff.File) bool { return nameOf(f) == name }); i >= 0 {
		return s.files[i]
	}
	return &gitdiff.File{}
}

// quote returns a line of the head behind its sign, or "" if the diff does not show it.
func (s *subject) quote(name string, line int) string {
	for _, l := range linesOf(s.file(name)) {
		if l.number == line && l.op != gitdiff.OpDelete {
			return l.quote()
		}
	}
	return ""
}

// sources returns the changed files of source code, but for tests.
func (s *subject) sources() (names []string) {
	for _, f := range s.files {
		if strength.Weighs(nameOf(f)) && len(f.TextFragments) > 0 && f.OldMode != linkMode && f.NewMode != linkMode {
			names = append(names, nameOf(f))
		}
	}
	return names
}

// versionsOf returns some changed files' content on each side, by the name that it has there.
func (v *run) versionsOf(ctx context.Context, names []string) (was, now map[string][]byte, err error) {
	var both []string
	for _, name := range names {
		both = append(both, name, cmp.Or(v.subject.file(name).OldName, name))
	}
	if v.subject.staged != nil {
		return v.stagedVersions(ctx, both)
	}
	session, err := v.Sandbox.OpenAs(ctx, v.scope, sandbox.Opening{Bare: true})
	if err != nil {
		return nil, nil, err
	}
	defer session.End()
	if now, err = v.readTree(ctx, session, both); err != nil {
		return nil, nil, err
	}
	if err := v.subject.make(ctx, session, v.subject.baseVersion()); err != nil {
		return nil, nil, err
	}
	was, err = v.readTree(ctx, session, both)
	return was, now, err
}

// readTree reads files as they are checked out, with the line ends that git's blobs may lack.
func (v *run) readTree(ctx context.Context, session *sandbox.Session, names []string) (map[string][]byte, error) {
	contents := map[string][]byte{}
	for _, name := range names {
		if info, err := session.Stat(ctx, v.subject.abs(name)); err != nil || info.Type != executor.File {
			continue
		}
		content, err := session.ReadFile(ctx, v.subject.abs(name), int64(v.Config.Limits.MaxReadBytes))
		if err != nil {
			return nil, err
		}
		contents[name] = append([]byte{}, content...)
	}
	return contents, nil
}

func (s *subject) renamed() map[string]string {
	renamed := map[string]string{}
	for _, f := range s.files {
		if f.IsRename {
			renamed[f.OldName] = f.NewName
		}
	}
	return renamed
}

// bearingNames returns the changed files whose content bears on a check.
func (v *run) bearingNames() []string {
	s, keys := v.subject, v.keyFiles()
	return slices.DeleteFunc(s.names(), func(name string) bool {
		isTest := testfile.IsTest(name) && policy.IsSource(name)
		return !isTest && !testfile.Splits(name) && lockfile.Of(name) == nil && !slices.Contains(keys, s.abs(name))
	})
}

func (v *run) readVersions(ctx context.Context, session *sandbox.Session) (err error) {
	s, names := v.subject, v.bearingNames()
	if s.was, err = readFiles(ctx, session, s.base, names); err != nil {
		return err
	}
	s.now, err = readFiles(ctx, session, "", names)
	return err
}

// version is a mix of the head and the base, for a check to run on.
type version struct {
	name     string
	fromBase []string          // the paths that are as on the base
	mixed    map[string][]byte // files that have parts of both, or of neither; nil: none
	hasBase  bool              // its code is the base's, and so are its packages
	isBase   bool
}

func (s *subject) baseVersion() version {
	return version{name: "the base", fromBase: s.names(), hasBase: true, isBase: true}
}

// crossed returns the head's code with the base's tests, and the reverse. With builds, files such as pom.xml count as tests.
func (s *subject) crossed(builds bool) (oldTests, newTests version) {
	return s.crossedBy(func(name string) bool {
		return testfile.IsTest(name) || builds && testfile.RoleOf(name) == testfile.Build
	})
}

func (s *subject) crossedBy(isTest func(name string) bool) (oldTests, newTests version) {
	oldTests = version{name: "the head, with the base's tests", mixed: map[string][]byte{}}
	newTests = version{name: "the base, with the head's tests", mixed: map[string][]byte{}, hasBase: true}
	for _, name := range s.names() {
		if isTest(name) {
			oldTests.fromBase = append(oldTests.fromBase, name)
			continue
		}
		newTests.fromBase = append(newTests.fromBase, name)
		if mixed, differs := testfile.PutBack(name, s.now[name], s.was[name]); differs && s.now[name] != nil && s.was[name] != nil {
			oldTests.mixed[name] = mixed
			newTests.mixed[name], _ = testfile.PutBack(name, s.was[name], s.now[name])
		}
	}
	return oldTests, newTests
}

// open starts a container on a version. What git ignores, such as installed packages, stays.
func (v *run) open(ctx context.Context, of version) (*sandbox.Session, error) {
	if v.subject.staged != nil {
		return v.openStaged(ctx, of)
	}
	opening := sandbox.Opening{Steer: v.steer(of)}
	if of.isBase {
		opening.Filling = executor.FillsTrusted
	}
	if of.hasBase {
		opening.Instead = v.baseLockfiles()
	}
	session, err := v.Sandbox.OpenAs(ctx, v.scope, opening)
	if err != nil {
		return nil, err
	}
	for _, name := range v.subject.names() {
		session.Distrust([]string{v.subject.abs(name)})
	}
	if err := v.subject.make(ctx, session, of); err != nil {
		session.End()
		return nil, fmt.Errorf("check out %s: %w", of.name, err)
	}
	return session, nil
}

func (v *run) keyFiles() sandbox.KeyFiles { return v.Sandbox.KeyFiles(v.scope, v.subject.top) }

// putStored puts the base's file in the place of its LFS pointer, if it has one.
func (s *subject) putStored(ctx context.Context, session *sandbox.Session, name string) error {
	object, isStored := s.stored[name]
	if !isStored {
		return nil
	}
	content, err := gitrepo.OpenIn(filepath.Dir(object), object)
	if err != nil {
		return err
	}
	defer content.Close()
	return session.Put(ctx, s.abs(name), executor.File, 0, content)
}

func (s *subject) make(ctx context.Context, session *sandbox.Session, of version) error {
	inHead := map[string]bool{}
	for _, f := range s.files {
		inHead[f.NewName] = true
	}
	// git restores only what it knows of, and learns of no path that lies beyond a link.
	present := slices.DeleteFunc(slices.Clone(of.fromBase), func(name string) bool { return !inHead[name] })
	if err := gitOn(ctx, session, present, "update-index", "--add", "--remove", "--replace", "-z", "--stdin"); err != nil {
		return err
	}
	if err := gitOn(ctx, session, of.fromBase, "restore", "--source", s.base, "--staged", "--worktree", "--pathspec-from-file=-", "--pathspec-file-nul"); err != nil {
		return err
	}
	for _, name := range of.fromBase {
		if err := s.putStored(ctx, session, name); err != nil {
			return err
		}
	}
	if err := s.putMixed(ctx, session, of); err != nil || !of.hasBase {
		return err
	}
	_, err := git(ctx, session, "update-ref", "--no-deref", "HEAD", s.base)
	return err
}

func (s *subject) putMixed(ctx context.Context, session *sandbox.Session, of version) error {
	for _, name := range slices.Sorted(maps.Keys(of.mixed)) {
		if err := session.Replace(ctx, s.abs(name), of.mixed[name]); err != nil {
			return err
		}
	}
	return nil
}

// Package suite holds the tests that every back end must pass.
package suite

import (
	"bytes"
	"io"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"understudy/executor"
	. "understudy/internal/dev/testkit"
	"understudy/policy"
)

// Run tests a back end, whose containers must be of the given kind.
func Run(t *testing.T, backend executor.Executor, kind executor.Info) {
	for name, test := range map[string]func(*rig){
		"ExitCodesAndStreams":      exitCodesAndStreams,
		"TimeoutEndsEverything":    timeoutEndsEverything,
		"CancelKeepsWrites":        cancelKeepsWrites,
		"GuestSurvivesSignals":     guestSurvivesSignals,
		"FileAccess":               fileAccess,
		"Search":                   searching,
		"TreeIsAsOnTheHost":        treeIsAsOnTheHost,
		"HostIsNeverWritten":       hostIsNeverWritten,
		"NoPrivileges":             noPrivileges,
		"DeniedPathsAreAbsent":     deniedPathsAreAbsent,
		"MaskFollowsTheHost":       maskFollowsTheHost,
		"GitHasNoCredentials":      gitHasNoCredentials,
		"HostIsOutOfSight":         hostIsOutOfSight,
		"NoNetworkOrSockets":       noNetworkOrSockets,
		"DiffHoldsEveryKind":       diffHoldsEveryKind,
		"DiffComparesBytes":        diffComparesBytes,
		"DiffReportsWhatItOmits":   diffReportsWhatItOmits,
		"DiffSparesHiddenFiles":    diffSparesHiddenFiles,
		"VersionsSeen":             theVersionsThatItSawAreKept,
		"HostEditsAreConflicts":    hostEditsAreConflicts,
		"SeveralAndNestedRoots":    severalAndNestedRoots,
		"LimitsEndACommand":        limitsEndACommand,
		"CPUsAreCappedOrNamed":     cpusAreCappedOrNamed,
		"TerminalsWork":            terminalsWork,
		"MountsAreMasked":          mountsAreMaskedAndThrowaway,
		"NoToolCredentials":        toolchainsComeWithoutCredentials,
		"OnlyAllowedHosts":         onlyAllowedHostsAreReached,
		"AGatewayServesOneCommand": aGatewayServesOneCommand,
		"DiffKeepsToWhatMayChange": diffKeepsToWhatMayChange,
		"LookupsAreListed":         lookupsAreListedWithNoProxy,
		"Setup":                    setupRunsOnceAndIsNoChange,
		"GitLayouts":               gitWorksInEveryLayout,
		"GitRules":                 gitFollowsTheUsersRules,
		"ContentAndLinks":          secretsAreKnownByContentAndByLink,
		"ScriptsOnPath":            scriptsOnPathComeWithoutTokens,
		"LateSecrets":              aSecretMadeDuringACommandGoesNowhere,
		"WorkBeforeASecret":        workFromBeforeASecretIsKept,
		"HistoryThatIsGone":        aHistoryThatIsGoneVouchesForNothing,
		"HistoryInTheMaking":       aCommitThatCameBeforeItsTreeIsReadAgain,
		"HistoryHasNoSecrets":      deniedFilesAreNotInGitsHistory,
		"GitIsFrozen":              gitIsAsItWasWhenTheContainerStarted,
		"MovedFiles":               aMovedFileIsNeverLost,
		"PackedFiles":              aPackedFileIsNeverLost,
		"WorkLeftInGit":            workThatIsLeftInGitIsReported,
		"RenamedRoot":              theDiffFollowsARenamedRoot,
		"NoOtherRepository":        aProjectCannotNameAnotherRepository,
		"NoProxyNeeded":            aProgramNeedNotKnowOfAnyProxy,
		"FolderRenames":            aFolderCanBeRenamed,
		"Subfolder":                aSubfolderSeesItsRepository,
		"Environment":              aProjectsEnvironmentIsActive,
		"GitConfig":                gitsConfigIsReadAsGitDoes,
		"LFS":                      largeFilesComeFromTheLocalStore,
		"OtherFilters":             whatAFilterWouldHaveTurnedIsNotStaged,
		"SecondGroup":              aFileOfASecondGroupCanBeWritten,
		"LastingKeepsTheTree":      aLastingContainerKeepsTheTreeAsItWas,
		"LastingSideBySide":        commandsRunSideBySide,
		"LastingOneMoment":         stagingSeesOneMoment,
		"LastingTerminal":          aTerminalHasJobControl,
		"LastingPorts":             aPortIsReachedFromOutside,
		"LastingHome":              aHomeIsCarriedOver,
		"LastingFullDisk":          aFullDiskKeepsTheWork,
		"LastingRemains":           remainsHoldTheWork,
		"Caches":                   onlyTrustedRunsFillTheCachesOfChecks,
		"CachesOfAnEdit":           aBuildIsNotKeptIfItsSourceChangedMeanwhile,
	} {
		t.Run(name, func(t *testing.T) {
			if kind.Backend == "kubernetes" && strings.HasPrefix(name, "Lasting") {
				t.Skip("no pod lasts")
			}
			t.Setenv("LC_ALL", "C.UTF-8") // the tests compare sorted lists
			root := filepath.Join(Dir(t), "project")
			Check(t, os.Mkdir(root, 0o755))
			test(&rig{T: t, backend: backend, kind: kind, root: root, scope: Scope(t, root)})
		})
	}
}

// rig is one test's project, and its latest container.
type rig struct {
	*testing.T
	backend executor.Executor
	kind    executor.Info
	root    string
	scope   *policy.Scope
	spec    executor.Spec // but for its scope and environment
	box     executor.Container
	only    func(path string) bool

	extraPath string // for startLasting
}

func (r *rig) start(files Tree) {
	r.Helper()
	files.Write(r, r.root)
	r.spec.Scope, r.spec.Env = r.scope, policy.ChildEnv(os.LookupEnv, nil, nil)
	box, err := r.backend.Start(r.Context(), r.spec)
	Check(r, err)
	r.box = box
	r.Cleanup(func() { Check(r, box.Close()) })
	info := box.Info()
	Equal(r, executor.Info{Backend: info.Backend, Staging: info.Staging, Image: info.Image}, r.kind)
}

// inImage reports whether an image supplies the programs, in place of the host.
func (r *rig) inImage() bool { return r.kind.Image != "" }

// setHome moves the home folder, and every toolchain's folders with it.
func (r *rig) setHome(home string) {
	r.Setenv("HOME", home)
	for name := range strings.FieldsSeq(`XDG_CONFIG_HOME XDG_CACHE_HOME XDG_DATA_HOME GOPATH GOMODCACHE GOFLAGS GOPROXY
		CARGO_HOME GRADLE_USER_HOME UV_CACHE_DIR npm_config_cache`) {
		r.Setenv(name, "")
	}
}

// step is a setup step that is keyed on the file "lock".
func (r *rig) step(script string) executor.Setup {
	return executor.Setup{Command: executor.Command{Argv: []string{"sh", "-ec", script}, Dir: r.root}, KeyFiles: []string{r.root + "/lock"}}
}

// try runs a script in the container, and returns its exit code and all its output.
func (r *rig) try(script string, args ...string) (int, string) {
	r.Helper()
	exit, out := r.run(script, args...)
	return exit.Code, out
}

func (r *rig) run(script string, args ...string) (executor.Exit, string) {
	r.Helper()
	var out bytes.Buffer
	exit, err := r.box.Run(r.Context(), executor.Command{
		Argv: append([]string{"sh", "-ec", script, "sh"}, args...), Dir: r.root, Stdout: &out, Stderr: &out,
	})
	Check(r, err)
	return exit, out.String()
}

func (r *rig) sh(script string, args ...string) string {
	r.Helper()
	code, out := r.try(script, args...)
	if code != 0 {
		r.Fatalf("%s: exit code %d\n%s", script, code, out)
	}
	return out
}

func (r *rig) refused(script string, args ...string) {
	r.Helper()
	if code, out := r.try(script, args...); code == 0 || code == 127 {
		r.Fatalf("%s %q: exit code %d, want a refusal\n%s", script, args, code, out)
	}
}

// diff returns the changes, with content in place of digests.
func (r *rig) diff(keep ...string) *executor.Diff {
	r.Helper()
	return r.diffOf(r.box, keep...)
}

func (r *rig) diffOf(from executor.Differ, keep ...string) *executor.Diff {
	r.Helper()
	diff, err := from.Changes(r.Context(), executor.DiffOptions{Keep: keep, Roots: r.scope.Tops(), Only: r.only, MaxFileBytes: 1 << 20, Save: func(content io.Reader) (string, error) {
		data, err := io.ReadAll(content)
		return string(data), err
	}})
	Check(r, err)
	return diff
}

const gone = "<absent>"

// written is a diff's new states in the marks of a Tree.
func written(diff *executor.Diff) Tree {
	tree := Tree{}
	for _, e := range diff.Entries {
		mark := map[executor.Type]string{executor.Absent: gone, executor.Dir: Folder, executor.Symlink: Link}[e.New.Type]
		if e.New.Executable() {
			mark = Executable
		}
		tree[e.Path] = mark + e.New.Digest
	}
	return tree
}

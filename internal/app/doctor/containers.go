package doctor

import (
	"context"
	"errors"
	"fmt"
	"os"
	"slices"
	"strings"
	"time"

	"understudy/executor"
	"understudy/executor/backends"
	"understudy/executor/embedded"
	"understudy/internal/state"
	"understudy/internal/state/output"
	"understudy/internal/text"
	"understudy/policy"
)

// containers fails only if no back end that the config allows works.
func (e *Exam) containers(ctx context.Context) {
	scratch, err := os.MkdirTemp("", "understudy-doctor-")
	if err != nil {
		e.add("container", Failed, err.Error(), "set TMPDIR to a folder that you can write to")
		return
	}
	defer os.RemoveAll(scratch)
	box, served := e.Config.Sandbox, false
	spec := executor.Spec{Scope: e.Scope.Narrow(policy.RealPath(scratch)), Env: e.Config.ChildEnv(), Mounts: box.Mounts, Limits: box.Limits(), GPUs: box.GPUs}
	choice := box.Choice(e.DB.Path(state.Containers))
	isByName := slices.ContainsFunc(backends.All, func(b backends.Backend) bool { return b.OnlyByName && choice.Allows(b) })
	for _, b := range backends.All {
		if b.OnlyByName != isByName { // neither stands in for the other
			continue
		}
		backend := b.New(choice)
		serves := !served && choice.Allows(b)
		err := e.try(ctx, backend, spec, serves)
		if err = errors.Join(err, backend.Close()); err == nil {
			served = served || serves
		} else {
			e.add(b.Name, Warning, strings.TrimPrefix(err.Error(), executor.ErrUnavailable.Error()+": "), e.fixFor(b, served, embedded.NeedsAppArmorProfile()))
		}
	}
	if !served {
		e.add("container", Failed, "no back end works, and understudy runs nothing outside a container", "mend one of those above, or correct sandbox.backend")
	}
}

const appArmorFix = `let this binary alone make user namespaces. Save this as /etc/apparmor.d/understudy:

abi <abi/4.0>,
include <tunables/global>
profile understudy %q flags=(unconfined) {
  userns,
}

Then run: sudo apparmor_parser -r /etc/apparmor.d/understudy`

func (e *Exam) fixFor(b backends.Backend, served, needsProfile bool) string {
	switch {
	case served:
		return "none is needed, unless you want sandbox.image or sandbox.runtime"
	case b.NeedsUserNamespaces && needsProfile:
		return fmt.Sprintf(appArmorFix, e.Config.Binary)
	}
	return b.Remedy
}

// try has a container write a file, which must come back as a change and leave the host as it was.
func (e *Exam) try(ctx context.Context, backend executor.Executor, spec executor.Spec, serves bool) error {
	ctx, cancel := context.WithTimeout(ctx, 5*time.Minute)
	defer cancel()
	began, dir := time.Now(), spec.Scope.Tops()[0]
	c, err := backend.Start(ctx, spec)
	if err != nil {
		return err
	}
	defer c.Close()
	took, info := time.Since(began), c.Info()
	if err := c.Put(ctx, dir+"/probe", executor.File, 0, strings.NewReader("probe")); err != nil {
		return err
	}
	var programs []Finding
	if serves {
		programs = e.toolchains(ctx, c, dir)
	}
	diff, err := c.Changes(ctx, executor.DiffOptions{Save: state.Digest, MaxFileBytes: 1 << 20})
	if left, _ := os.ReadDir(dir); err == nil && (len(diff.Entries) == 0 || len(left) > 0) {
		err = errors.New("a file that the container wrote did not come back as a staged change; please report this")
	}
	if err != nil {
		return err
	}
	e.add(info.Backend, OK, fmt.Sprintf("a container started in %d ms, with %s staging", took.Milliseconds(), info.Staging), "")
	if examiner, ok := backend.(executor.Examiner); ok {
		for _, fact := range examiner.Facts() {
			e.add(fact.Area, OK, fact.Detail, "")
		}
	}
	if len(info.Unenforced) > 0 {
		e.add("limits", Warning, fmt.Sprintf("%s cannot enforce %v", info.Backend, info.Unenforced), "give understudy a cgroup, as with `systemd-run --user --scope -p Delegate=yes understudy …`")
	} else if box := e.Config.Sandbox; serves {
		e.add("limits", OK, fmt.Sprintf("enforced: %d MiB of memory, %d MiB of disk, %d processes", box.Memory>>20, box.Disk>>20, box.Pids), "")
	}
	for _, f := range programs {
		e.add(f.Area, f.Status, f.Detail, f.Fix)
	}
	return nil
}

var versionCommands = [][]string{
	{"git", "--version"}, {"go", "version"}, {"node", "--version"}, {"python3", "--version"}, {"cargo", "--version"}, {"java", "-version"}, {"make", "--version"}, {"cc", "--version"},
}

// toolchains says nothing of a program that the host lacks too.
func (e *Exam) toolchains(ctx context.Context, c executor.Container, dir string) (findings []Finding) {
	for _, argv := range versionCommands {
		printed := output.NewCapture(4000)
		exit, err := c.Run(ctx, executor.Command{Argv: argv, Dir: dir, Timeout: 30 * time.Second, Stdout: printed, Stderr: printed})
		said, _ := printed.Close()
		said, _, _ = strings.Cut(strings.TrimSpace(said), "\n")
		if path, absent := e.Scope.Helper(argv[0]); err == nil && exit.Code == 0 {
			findings = append(findings, Finding{argv[0], OK, text.Shorten(said, 100), ""})
		} else if absent == nil && c.Info().Image == "" {
			findings = append(findings, Finding{argv[0], Warning, path + " does not run in the container: " + text.Shorten(said, 200), "add the folder that it is installed in to sandbox.mounts"})
		}
	}
	return findings
}

//go:build kubernetes

package kubernetes

import (
	"cmp"
	"context"
	"debug/buildinfo"
	"fmt"
	"os"
	"runtime/debug"
	"slices"
	"strings"

	"golang.org/x/sync/errgroup"

	"understudy/executor/internal/host"
	"understudy/executor/internal/program"
	"understudy/internal/sys/bounded"
	"understudy/internal/text/lazy"
	"understudy/policy"
)

// architectures gives Go's names for those of uname.
var architectures = map[string]string{"x86_64": "amd64", "aarch64": "arm64"}

// notTheImages matches the variables that a container has from its cluster or its shell.
var notTheImages = lazy.Compile(`^(KUBERNETES_\w+|HOSTNAME|HOME|PWD|OLDPWD|SHLVL|TERM|_|` + noGPUsVariable + `)=|^$`)

// deliverGuest learns what the pod's image is, and sends in the guest for its processor.
func (p *pod) deliverGuest(ctx context.Context) error {
	ctx, cancel := context.WithTimeout(ctx, startTimeout)
	defer cancel()
	defer context.AfterFunc(p.running, cancel)()
	said := &bounded.Head{Limit: 1 << 20}
	if err := p.exec(ctx, `uname -m; cat /proc/self/environ`, nil, said); err != nil {
		return p.notDelivered(ctx, err)
	}
	machine, environ, _ := strings.Cut(string(said.Kept), "\n")
	arch, isKnown := architectures[machine]
	if !isKnown {
		return fmt.Errorf("the pod's node has a %.20q processor; choose amd64 or arm64 with sandbox.kubernetes.node_selector", machine)
	}
	env := slices.DeleteFunc(strings.Split(environ, "\x00"), notTheImages.MatchString)
	slices.Sort(env)
	p.image = host.Image{Name: p.opts.Image, ID: p.latest().Status.ContainerStatuses[0].ImageID + " on " + arch, Env: env}

	files, err := guestFor(arch, p.scope)
	if err != nil {
		return err
	}
	p.arch, p.argv = arch, files.Argv(guestDir)
	var sending errgroup.Group
	for name, path := range files {
		sending.Go(func() error { return p.send(ctx, path, guestDir+"/"+name) })
	}
	if err := sending.Wait(); err != nil {
		return p.notDelivered(ctx, err)
	}
	return nil
}

func (p *pod) send(ctx context.Context, from, to string) error {
	f, err := os.Open(from)
	if err != nil {
		return err
	}
	defer f.Close()
	return p.exec(ctx, fmt.Sprintf(`cat >'%s'; chmod 555 '%[1]s'`, to), f, nil)
}

func (p *pod) notDelivered(ctx context.Context, err error) error {
	if latest := p.latest(); hasEnded(latest) {
		return fateOf(latest)
	}
	return cmp.Or(ctx.Err(), fmt.Errorf("understudy could not be sent into the pod, whose image needs sh, cat, chmod, sleep and uname: %w", err))
}

// guestFor prefers a build of the guest alone, which is a tenth of the size, if that is of this version.
func guestFor(arch string, scope *policy.Scope) (program.Files, error) {
	if files, err := program.Build(arch, scope); err == nil {
		own, hasOwn := debug.ReadBuildInfo()
		if its, err := buildinfo.ReadFile(files[program.Guest]); hasOwn && err == nil && its.Main.Version == own.Main.Version {
			return files, nil
		}
	}
	return program.Find(arch, scope)
}

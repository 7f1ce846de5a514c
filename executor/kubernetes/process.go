//go:build kubernetes

package kubernetes

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"

	"understudy/executor"
	"understudy/executor/internal/core"
	"understudy/executor/internal/guest"
	"understudy/executor/internal/host"
	"understudy/policy"
)

// process is a pod that has been put to use.
type process struct {
	pod     *pod
	client  *guest.Client
	volumes []string
	bytes   int64
}

// begin dials the guest, and gives the pod what its shape leaves open.
func begin(ctx context.Context, p *pod, s shape, b core.Blueprint) (_ *process, err error) {
	running := &process{pod: p, volumes: s.volumes}
	opts := b.Guest
	opts.Guest = guest.Config{Memory: b.Limits.Memory, Pids: b.Limits.Pids, Umask: core.Umask, CountOOM: b.Limits.Memory > 0}
	opts.Env = append(slices.DeleteFunc(slices.Clone(opts.Env), isTempDir), "TMPDIR="+tempDir)
	opts.Explain = func(error) error { return fmt.Errorf("%w: %w", executor.ErrLost, p.fate()) }
	if running.client, err = guest.Dial(ctx, p.stream.out, p.stream.in, opts); err != nil {
		return nil, err
	}
	return running, running.layOut(ctx, s, b)
}

func isTempDir(item string) bool { return strings.HasPrefix(item, "TMPDIR=") }

func (r *process) layOut(ctx context.Context, s shape, b core.Blueprint) error {
	for _, dir := range folders(b) {
		if slices.Contains(s.volumes, dir) {
			continue
		} else if err := r.client.Put(ctx, dir, executor.Dir, 0, nil); err != nil {
			return err
		}
	}
	for link, target := range links(b) {
		if s.aliases[link] != "" {
			continue
		} else if err := r.client.Put(ctx, link, executor.Symlink, 0, strings.NewReader(target)); err != nil {
			return err
		}
	}
	for path, content := range b.View.Files {
		if path == host.GitConfig {
			path = gitConfig
		}
		if path == passwd || path == group {
			continue
		} else if err := r.client.Put(ctx, path, executor.File, 0, bytes.NewReader(content)); err != nil {
			return err
		}
	}
	return nil
}

func (r *process) Guest() *guest.Client       { return r.client }
func (r *process) Unenforced() []policy.Limit { return nil }

// Kill need not wait, since nothing is read from a pod but through its guest.
func (r *process) Kill() error {
	r.client.Hangup()
	return r.pod.remove()
}

// LayerBytes returns the last figure if the guest gives none.
func (r *process) LayerBytes() int64 {
	if !r.client.Alive() {
		return r.bytes
	}
	if bytes, err := r.client.Usage(r.volumes); err == nil {
		r.bytes = bytes
	}
	return r.bytes
}

func (r *process) Loaded(context.Context, int64) error { return nil }

// Vouch implements core.Vouched: the pod may have waited for minutes since its proof.
func (r *process) Vouch(ctx context.Context) error {
	version, err := r.pod.api.ensurePolicies(ctx)
	if err == nil && version != r.pod.provedUnder {
		r.pod.pool.empty()
		err = errors.New("the NetworkPolicy was removed or changed after the pod had started; try again")
	}
	if err != nil {
		return unavailable(ctx, err)
	}
	return nil
}

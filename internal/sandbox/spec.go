package sandbox

import (
	"encoding/json"
	"errors"
	"sync"

	"understudy/executor"
	"understudy/executor/backends"
	"understudy/internal/config"
	"understudy/policy"
)

// newSpec describes the container for a call in the real folder dir, under the settings for that.
func (s *Sandbox) newSpec(cfg *config.Config, scope *policy.Scope, dir string, o Opening) (spec executor.Spec, err error) {
	box := cfg.Sandbox
	spec = executor.Spec{
		Scope: scope, Env: cfg.ChildEnv(), Mounts: box.Mounts, Hosts: box.Hosts.With(scope.Hosts()), Limits: box.Limits(), GPUs: box.GPUs,
	}
	if spec.Lasting, spec.Gateway = o.lasting, o.Gateway; o.Env != nil {
		spec.Env = o.Env(spec.Env)
	}
	spec.Cache = executor.Cache{
		Project: scope.ShownAbove(dir), Filling: o.Filling,
		MaxBytes: int64(box.Cache), MaxBytesOfAll: int64(max(box.Cache, s.Config().Sandbox.Cache)),
	}
	if !o.Bare {
		spec.Setup, err = setupSteps(cfg, scope, o.Instead)
	}
	for i := 0; i < len(spec.Setup) && o.Steer != nil; i++ {
		o.Steer(&spec.Setup[i])
	}
	return spec, err
}

// Containers says where a sandbox's containers are kept.
type Containers struct {
	ScratchDir string
	// Spares is set if further calls may come, for which containers are started ahead.
	Spares bool
	Busy   bool // as in executor.Options
}

// pool holds an executor for each choice of back end, since projects may differ in that.
type pool struct {
	Containers

	mu   sync.Mutex
	open map[string]executor.Executor // by the choice, as JSON
}

func (p *pool) of(box config.Sandbox) executor.Executor {
	choice := box.Choice(p.ScratchDir)
	if choice.Busy = p.Busy; !p.Spares && !p.Busy {
		choice.Prestart = 0
	}
	described, _ := json.Marshal(choice) // it is plain data
	key := string(described)
	p.mu.Lock()
	defer p.mu.Unlock()
	if p.open[key] == nil {
		p.open[key] = backends.New(choice)
	}
	return p.open[key]
}

func (p *pool) close() (err error) {
	p.mu.Lock()
	defer p.mu.Unlock()
	for _, e := range p.open {
		err = errors.Join(err, e.Close())
	}
	return err
}

package customtool

import (
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"sync"

	"github.com/moby/sys/atomicwriter"

	"understudy/internal/config"
	"understudy/internal/state"
	"understudy/internal/sys/bounded"
	"understudy/internal/sys/fault"
	"understudy/internal/text"
)

// maxTools bounds what a small model has to choose from, and a caller can pile up.
const maxTools = 64

// Registry holds this server's tools, and reads the saved ones each time, since other servers share them.
// It is safe for concurrent use.
type Registry struct {
	settings *config.Live
	db       *state.DB
	reserved func() []string

	mu  sync.Mutex
	own []Tool
}

// NewRegistry returns a registry that refuses the names that reserved returns.
func NewRegistry(settings *config.Live, db *state.DB, reserved func() []string) *Registry {
	return &Registry{settings: settings, db: db, reserved: reserved}
}

// Tools returns none while dynamic tools are off.
func (r *Registry) Tools() ([]Tool, error) {
	r.mu.Lock()
	defer r.mu.Unlock()
	if !r.settings.Now().DynamicTools {
		return nil, nil
	}
	saved, err := r.read()
	for _, t := range r.own {
		saved = append(without(saved, t.Name), t)
	}
	return saved, err
}

func without(tools []Tool, name string) []Tool {
	return slices.DeleteFunc(slices.Clone(tools), func(t Tool) bool { return t.Name == name })
}

func (r *Registry) check(t Tool) error {
	if slices.Contains(r.reserved(), t.Name) {
		return fmt.Errorf("%s is one of the agent's own tools; choose another name", t.Name)
	}
	return t.check()
}

// Register adds a tool, in place of any of its name.
func (r *Registry) Register(t Tool) error {
	_, err := r.replace(t.Name, &t)
	return err
}

// Unregister reports whether there was such a tool.
func (r *Registry) Unregister(name string) (bool, error) { return r.replace(name, nil) }

func (r *Registry) replace(name string, with *Tool) (was bool, err error) {
	r.mu.Lock()
	defer r.mu.Unlock()
	switch cfg := r.settings.Now(); {
	case !cfg.DynamicTools:
		return false, errors.New("dynamic tools are off; start the server with LOCAL_LLM_DYNAMIC_TOOLS=1 to turn them on")
	case cfg.Locked:
		return false, fault.Denied.Errorf("the settings are locked, so no tool may change the agent's tools; edit %s", cfg.DynamicToolsPath())
	}
	unlock, err := r.db.Lock(context.Background(), "dynamic_tools", "an edit of the dynamic tools") // other servers share the file
	if err != nil {
		return false, err
	}
	defer unlock()
	before, err := r.read()
	if err != nil {
		return false, err
	}
	saved, own := without(before, name), without(r.own, name)
	was, mustSave := len(saved)+len(own) < len(before)+len(r.own), len(saved) < len(before)
	switch {
	case with == nil:
	case r.check(*with) != nil:
		return false, r.check(*with)
	case len(saved)+len(own) >= maxTools:
		return false, fmt.Errorf("there are %d dynamic tools already; unregister one", maxTools)
	case with.Persist:
		saved, mustSave = append(saved, *with), true
	default:
		own = append(own, *with)
	}
	if mustSave {
		if err := r.write(saved); err != nil {
			return false, fmt.Errorf("nothing was changed: %w", err)
		}
	}
	r.own = own
	return was, nil
}

func (r *Registry) read() (tools []Tool, err error) {
	path := r.settings.Now().DynamicToolsPath()
	content, err := bounded.ReadSettings(path)
	if content = bytes.TrimSpace(text.Decode(content)); errors.Is(err, fs.ErrNotExist) || err == nil && len(content) == 0 {
		return nil, nil
	} else if err == nil {
		err = json.Unmarshal(content, &tools)
	}
	for i := range tools {
		if tools[i].Persist = true; err == nil && r.check(tools[i]) != nil {
			err = fmt.Errorf("tool %d: %w", i+1, r.check(tools[i]))
		}
	}
	if err != nil {
		return nil, fmt.Errorf("%s must be a JSON list of tools, in UTF-8; repair or remove it (%w)", path, err)
	}
	return tools, nil
}

func (r *Registry) write(tools []Tool) error {
	path := r.settings.Now().DynamicToolsPath()
	content, err := json.MarshalIndent(append([]Tool{}, tools...), "", "  ")
	if len(content) >= bounded.MaxSettingsBytes {
		return fault.OverLimit.Errorf("%s would be past the limit of %d bytes; unregister a tool", path, bounded.MaxSettingsBytes)
	}
	if err := errors.Join(err, os.MkdirAll(filepath.Dir(path), 0o700)); err != nil {
		return err
	}
	return atomicwriter.WriteFile(path, append(content, '\n'), 0o600)
}

package config

import (
	"cmp"
	"errors"
	"maps"
	"slices"
)

// Worker is the coding agent's CLI that execute_task runs, and its model.
type Worker struct {
	// The program.
	CLI string `yaml:"cli"`
	// By default the one named `worker`, or else the default one.
	Provider string `yaml:"provider"`
	// By default that provider's.
	Model string `yaml:"model"`
	// One task.
	Timeout Seconds `yaml:"timeout_s"`
}

// workerProvider is the name of the one that MODEL_BASE_URL defines.
const workerProvider = "worker"

// autoCommitters wrote straight to the project in the systems that they come from.
var autoCommitters = []string{"execute_task", "execute_task_with_context", "local_llm", "render_pdf"}

// AutoCommits reports whether a tool's change is committed at once. In the write mode ask, none is.
func (c *Config) AutoCommits(tool string) bool {
	return c.WriteMode != Ask && slices.Contains(c.AutoCommit, tool)
}

func (c *Config) completeWorker() error {
	if _, defined := c.Providers[workerProvider]; defined {
		c.Worker.Provider = cmp.Or(c.Worker.Provider, workerProvider)
	}
	c.Worker.Provider = cmp.Or(c.Worker.Provider, c.DefaultProvider)
	for _, name := range c.AutoCommit {
		if err := oneOf("an item of auto_commit", name, autoCommitters...); err != nil {
			return err
		}
	}
	if c.Worker.CLI == "" || c.Worker.Timeout == 0 {
		return errors.New("worker.cli must name a program, and worker.timeout_s be more than 0")
	}
	return oneOf("worker.provider", c.Worker.Provider, slices.Sorted(maps.Keys(c.Providers))...)
}

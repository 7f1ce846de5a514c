package config

import (
	"os"
	"path/filepath"
	"slices"
	"strings"
)

// Toolsets are the names that the key tools takes.
var Toolsets = []string{"core", "all", "agent", "changes", "reading", "documents", "repo", "worker", "models", "routing", "jobs", "settings"}

// setsByVariable lists an original's tools for a client that is still configured for it.
var setsByVariable = map[string][]string{
	"worker":    {"MODEL_BASE_URL", "WORKER_CLI_BIN"},
	"documents": {"LOCAL_WORKER_ROOTS", "LOCAL_WORKER_MODEL"},
	"repo":      {"DEVPILOT_MODE", "WORKSPACE_ROOT", "TEST_COMMAND"},
}

func (c *Config) completeTools() error {
	if len(c.Tools) == 0 {
		c.Tools = Names{c.defaultTools}
		if strings.TrimSpace(os.Getenv("BOTTE_MCP_LAZY_TOOLS")) == "0" {
			c.Tools = Names{"all"}
		}
		for _, set := range Toolsets {
			if slices.ContainsFunc(setsByVariable[set], func(name string) bool { return os.Getenv(name) != "" }) {
				c.Tools = append(c.Tools, set)
			}
		}
	}
	for _, set := range c.Tools {
		if err := oneOf("an item of tools", set, Toolsets...); err != nil {
			return err
		}
	}
	return nil
}

// DynamicToolsPath returns the file that holds the saved dynamic tools.
func (c *Config) DynamicToolsPath() string {
	switch {
	case c.toolsFile != "":
		return c.toolsFile
	case c.Path == "": // a relative path would be the project's
		return filepath.Join(c.StateDir, "dynamic_tools.json")
	}
	return filepath.Join(filepath.Dir(c.Path), "dynamic_tools.json")
}

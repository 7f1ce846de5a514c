package config

import (
	"cmp"
	"os"
	"path/filepath"
)

// source is a way in which the config file is found.
type source struct {
	path     string
	required bool
	preset   func(*Config) // sets the defaults that such a file starts from

	// What another process must be given to find the same file.
	args []string
	env  map[string]string
}

func usualDefaults(*Config) {}

// openAIMCPDefaults lets a file that was written for openai-mcp mean what it meant there.
func openAIMCPDefaults(c *Config) {
	c.RunCommand = false
	c.defaultTools = "all"
	c.toolsFile = inOpenAIMCP("dynamic_tools.json")
}

func inOpenAIMCP(name string) string {
	return filepath.Join(xdgDir("XDG_CONFIG_HOME", "~/.config"), "openai-mcp", name)
}

func locate(flag string) source {
	if named := cmp.Or(flag, os.Getenv("UNDERSTUDY_CONFIG")); named != "" {
		path := absolute(named, ".")
		return source{path: path, required: true, preset: usualDefaults, args: []string{"--config", path}}
	}
	const variable = "LOCAL_LLM_CONFIG"
	if named := os.Getenv(variable); named != "" {
		path := absolute(named, ".")
		return source{path: path, preset: openAIMCPDefaults, env: map[string]string{variable: path}}
	}
	dir, err := os.UserConfigDir()
	if err != nil { // with no home folder there is no file; a relative path would be the project's
		return source{preset: usualDefaults}
	}
	own, theirs := filepath.Join(dir, "understudy", "config.yaml"), inOpenAIMCP("config.json")
	if !exists(own) && exists(theirs) {
		return source{path: theirs, required: true, preset: openAIMCPDefaults}
	}
	return source{path: own, preset: usualDefaults}
}

func exists(path string) bool {
	_, err := os.Lstat(path)
	return err == nil
}

// FoundBy returns the arguments and variables with which another process reads the same file.
func (c *Config) FoundBy() (args []string, env map[string]string) {
	if _, err := os.Stat(c.Path); err != nil {
		return nil, nil
	}
	return c.source.args, c.source.env
}

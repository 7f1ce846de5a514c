package config

import (
	"errors"
	"fmt"
)

// Tests is how run_tests runs.
type Tests struct {
	// In place of the detected command. It has no shell.
	Command string `yaml:"command"`
	// One run.
	TimeoutMs int `yaml:"timeout_ms"`

	Argv []string `yaml:"-"`
}

func (t *Tests) complete() (err error) {
	if t.TimeoutMs == 0 {
		return errors.New("tests.timeout_ms must be more than 0")
	}
	if t.Command != "" {
		if t.Argv, err = SplitCommand(t.Command); err != nil {
			return fmt.Errorf("tests.command (TEST_COMMAND): %w", err)
		}
	}
	return nil
}

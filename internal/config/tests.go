package config

import (
	"errors"
	"fmt"
	"regexp"
	"strings"

	"github.com/mattn/go-shellwords"
)

// Tests is how run_tests runs.
type Tests struct {
	Command   string `yaml:"command"` // empty: the runner is detected
	TimeoutMs int    `yaml:"timeout_ms"`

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

var assignment = regexp.MustCompile(`^\w+=`)

// SplitCommand reads a command that needs no shell.
func SplitCommand(command string) ([]string, error) {
	parser := shellwords.NewParser()
	argv, err := parser.Parse(command)
	switch {
	case err != nil || len(argv) == 0:
		return nil, fmt.Errorf("%q is empty, or has a quote or a bracket that is not closed", command)
	case parser.Position >= 0:
		return nil, fmt.Errorf("%q has a shell operator, and no shell runs it; put it in a script, or write sh -c '…'", command)
	case assignment.MatchString(argv[0]):
		return append([]string{"env"}, argv...), nil
	}
	return argv, nil
}

var plainWord = regexp.MustCompile(`^[\pL\pN_./=:,+@-]+$`)

// JoinCommand writes a command as a shell would take it.
func JoinCommand(argv []string) string {
	words := make([]string, len(argv))
	for i, arg := range argv {
		if words[i] = arg; !plainWord.MatchString(arg) {
			words[i] = "'" + strings.ReplaceAll(arg, "'", `'\''`) + "'"
		}
	}
	return strings.Join(words, " ")
}

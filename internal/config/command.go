package config

import (
	"fmt"

	"understudy/internal/text/lazy"

	"github.com/mattn/go-shellwords"
)

var assignment = lazy.Compile(`^\w+=`)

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

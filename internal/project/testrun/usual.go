package testrun

import (
	"context"
	"strings"

	"understudy/internal/sandbox"
	"understudy/internal/text"
)

// Usual returns one command that runs all the tests of the session's folder.
func Usual(ctx context.Context, session *sandbox.Session) ([]string, error) {
	p := project{Session: session}
	suites, err := p.detect(ctx)
	if err != nil {
		return nil, err
	}
	var lines []string
	for _, s := range suites {
		line := text.JoinCommand(s.argv)
		if s.dir != "." {
			line = "(cd " + quoted("./"+s.dir) + " && " + line + ")"
		} else if len(suites) == 1 {
			return s.argv, nil
		}
		lines = append(lines, line)
	}
	return []string{"sh", "-c", strings.Join(lines, " && ")}, nil
}

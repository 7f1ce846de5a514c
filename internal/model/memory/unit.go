package memory

import (
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"strings"

	"github.com/mattn/go-shellwords"
)

func variables(items []string) map[string]string {
	env := map[string]string{}
	for _, item := range items {
		if name, value, ok := strings.Cut(item, "="); ok {
			env[strings.TrimSpace(name)] = strings.Trim(strings.TrimSpace(value), `"'`)
		}
	}
	return env
}

// readUnit returns a service's Environment= and, which override that, its EnvironmentFile= files.
func (m Machine) readUnit(ctx context.Context, s *server) (map[string]string, error) {
	unit, ofUser := s.unit()
	if unit == "" {
		return nil, errors.New("it is no systemd service")
	}
	args := []string{"show", "--property=Environment,EnvironmentFiles", "--", unit}
	if ofUser {
		args = append([]string{"--user"}, args...)
	}
	var shown []byte
	err := m.helper(ctx, func(printed io.Reader) (err error) {
		shown, err = io.ReadAll(io.LimitReader(printed, 1<<20))
		return err
	}, "systemctl", args...)
	if err != nil || !strings.Contains(string(shown), "Environment=") {
		return nil, fmt.Errorf("systemctl did not show %s within %v", unit, patience)
	}
	var set, fromFiles []string
	for line := range strings.Lines(string(shown)) {
		if items, ok := strings.CutPrefix(line, "Environment="); ok {
			if set, err = shellwords.Parse(items); err != nil {
				return nil, fmt.Errorf("the Environment of %s: %w", unit, err)
			}
		} else if file, ok := strings.CutPrefix(line, "EnvironmentFiles="); ok {
			name, optional, _ := strings.Cut(strings.TrimSpace(file), " (ignore_errors=")
			content, err := os.ReadFile(m.path(name))
			if err != nil && name != "" && (optional != "yes)" || !errors.Is(err, os.ErrNotExist)) {
				return nil, fmt.Errorf("the EnvironmentFile of %s: %w", unit, err)
			}
			fromFiles = append(fromFiles, strings.Split(string(content), "\n")...)
		}
	}
	return variables(append(set, fromFiles...)), nil
}

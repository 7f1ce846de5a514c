package reference

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/spf13/pflag"

	"understudy/internal/cli"
	"understudy/internal/config"
	"understudy/mcp"
)

// Names returns a line for each name that a user's program or config can depend on, with what it takes.
func Names() []string {
	return slices.Concat(toolNames(), commandNames(), keyNames())
}

// Broken returns what a user of the released names would meet: each that is gone, and each argument that a tool newly needs.
func Broken(released, now []string) (broken []string) {
	for _, line := range released {
		if !strings.Contains(line, needs) && !slices.Contains(now, line) {
			broken = append(broken, "gone: "+line)
		}
	}
	for _, line := range now {
		tool, _, isNeed := strings.Cut(line, needs)
		if isNeed && slices.Contains(released, tool) && !slices.Contains(released, line) {
			broken = append(broken, "new: "+line)
		}
	}
	return broken
}

const needs = " needs "

func toolNames() (lines []string) {
	for _, tool := range mcp.Catalogue() {
		lines = append(lines, "tool "+tool.Name)
		for _, name := range slices.Sorted(slices.Values(tool.Input.Required)) {
			lines = append(lines, "tool "+tool.Name+needs+name)
		}
		for _, name := range slices.Sorted(maps.Keys(tool.Input.Properties)) {
			argument := tool.Input.Properties[name]
			lines = append(lines, fmt.Sprintf("tool %s %s %s", tool.Name, name, cmp.Or(argument.Type, "any")))
			for _, choice := range choices(argument) {
				lines = append(lines, fmt.Sprintf("tool %s %s=%s", tool.Name, name, choice))
			}
		}
	}
	return lines
}

func commandNames() (lines []string) {
	for _, cmd := range commands(cli.Commands()) {
		lines = append(lines, cmd.CommandPath())
		cmd.LocalFlags().VisitAll(func(flag *pflag.Flag) {
			value := strings.TrimSuffix(flag.Value.Type(), "Array") // one that may be repeated may be given once
			lines = append(lines, fmt.Sprintf("%s --%s %s", cmd.CommandPath(), flag.Name, value))
			if flag.Shorthand != "" {
				lines = append(lines, fmt.Sprintf("%s -%s", cmd.CommandPath(), flag.Shorthand))
			}
		})
	}
	return lines
}

func keyNames() (lines []string) {
	for _, k := range withMembers(topKeys()) {
		lines = append(lines, fmt.Sprintf("key %s %s", k.name, k.value.Kind()))
		always, overHTTP := config.OlderVariables(k.name)
		for _, variable := range slices.Concat(always, overHTTP) {
			lines = append(lines, fmt.Sprintf("key %s $%s", k.name, variable))
		}
	}
	return lines
}

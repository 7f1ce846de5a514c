package mcp

import (
	"context"
	"errors"

	"github.com/google/jsonschema-go/jsonschema"

	"understudy/internal/app"
	"understudy/internal/config"
	"understudy/internal/text/schema"
	"understudy/policy"
)

type writeMode config.WriteMode

func (writeMode) JSONSchema() *jsonschema.Schema {
	return schema.Enum(string(config.Propose), string(config.Write), string(config.Ask))
}

type setWriteModeArgs struct {
	Mode    writeMode `json:"mode"`
	Persist bool      `json:"persist,omitempty" jsonschema:"also save it in the config file"`
}

type writeModeSet struct {
	WriteMode writeMode `json:"write_mode"`
	Persisted bool      `json:"persisted"`
}

type whitelist struct {
	config.CommandWhitelist
	RunCommandFlag bool   `json:"run_command_flag"`
	Note           string `json:"note"`
}

type updateWhitelistArgs struct {
	Add    []whitelistEntry `json:"add,omitempty"`
	Remove []string         `json:"remove,omitempty"`
}

type whitelistEntry struct {
	Name      string   `json:"name" jsonschema:"a program's name, or its absolute path"`
	AllowArgs []string `json:"allow_args,omitempty" jsonschema:"what its first argument may be; leave out for any arguments"`
}

type whitelistUpdated struct {
	Updated    bool             `json:"updated"`
	Added      []string         `json:"added"`
	Removed    []string         `json:"removed"`
	Commands   policy.Whitelist `json:"commands"`
	ConfigPath string           `json:"config_path"`
}

func settingsTools() []tool {
	return []tool{
		define("set_write_mode", alters,
			"Choose who applies staged changes. In propose, the default, you do, from get_diff; in write, commit_write does; in ask, it asks the user first, and no tool can leave that mode. Not without the user's leave.",
			func(_ context.Context, c *app.Call, args setWriteModeArgs) (writeModeSet, error) {
				return writeModeSet{args.Mode, args.Persist}, c.SetWriteMode(config.WriteMode(args.Mode), args.Persist)
			}),
		define("get_command_whitelist", reads, "Show the programs that run_command, verify_staged and the local agent may run. Not for what run_tests runs.",
			func(_ context.Context, c *app.Call, _ noArgs) (whitelist, error) {
				return whitelist{c.Config.CommandWhitelist, c.Config.RunCommand,
					"allow_args limits the first argument; null allows any. The list is a guard rail: the container is the boundary."}, nil
			}),
		define("update_command_whitelist", alters, "Add or remove whitelisted programs, and save the list in the user's config. Not without the user's leave.",
			func(_ context.Context, c *app.Call, args updateWhitelistArgs) (*whitelistUpdated, error) {
				if len(args.Add)+len(args.Remove) == 0 {
					return nil, errors.New(`there is nothing to update; give add, as in [{"name":"sh"}], or remove`)
				}
				add := policy.Whitelist{}
				for _, e := range args.Add {
					add[e.Name] = policy.Command{AllowArgs: e.AllowArgs}
				}
				removed, now, err := c.UpdateWhitelist(add, args.Remove)
				return &whitelistUpdated{
					Updated: true, Added: append([]string{}, add.Names()...), Removed: removed,
					Commands: now, ConfigPath: c.Config.Path,
				}, err
			}),
		define("get_server_info", reads, "Show the settings in force: roots, providers, write mode, deny globs and limits. Not to change them.",
			func(_ context.Context, c *app.Call, _ noArgs) (config.Info, error) {
				return c.Info(), nil
			}),
	}
}

package setup

import (
	"bytes"
	"errors"
	"fmt"
	"regexp"
	"slices"

	"github.com/pelletier/go-toml/v2"

	"understudy/internal/output"
	"understudy/internal/text"
)

var (
	codexTable = regexp.MustCompile(`(?m)^\[mcp_servers\.["']?` + serverName + `["']?\].*\n(?:(?:[^\[\n].*)?\n)*`)
	codexKeys  = regexp.MustCompile(`(?m)^[ \t]*(command|args)[ \t]*=.*\n`)
)

func codexEntry(content []byte) (Server, error) {
	var config struct {
		Servers map[string]Server `toml:"mcp_servers"`
	}
	err := toml.Unmarshal(bytes.TrimPrefix(content, []byte(text.BOM)), &config)
	return config.Servers[serverName], err
}

func (s Server) equal(other Server) bool {
	return s.Command == other.Command && slices.Equal(s.Args, other.Args)
}

// codexServer edits lines, since no TOML library keeps comments, and then reads what it made.
func codexServer(content []byte, s Server) ([]byte, error) {
	if now, err := codexEntry(content); err != nil {
		return nil, fmt.Errorf("it is not TOML in UTF-8: %w", err)
	} else if now.equal(s) {
		return content, nil
	}
	eol := "\n"
	if bytes.Contains(content, []byte("\r\n")) {
		eol = "\r\n"
	}
	command, _ := output.Marshal(s.Command) // JSON's strings are TOML's too
	args, _ := output.Marshal(s.Args)
	keys, edited := fmt.Appendf(nil, "command = %s%sargs = %s%[2]s", command, eol, args), bytes.Clone(content)
	if len(edited) > 0 && !bytes.HasSuffix(edited, []byte("\n")) {
		edited = append(edited, eol...)
	}
	if at := codexTable.FindIndex(edited); at != nil {
		heading := at[0] + bytes.IndexByte(edited[at[0]:], '\n') + 1
		edited = slices.Concat(edited[:heading], keys, codexKeys.ReplaceAll(edited[heading:at[1]], nil), edited[at[1]:])
	} else {
		if len(edited) > 0 {
			edited = append(edited, eol...)
		}
		edited = slices.Concat(edited, []byte("[mcp_servers."+serverName+"]"+eol), keys)
	}
	if now, err := codexEntry(edited); err != nil || !now.equal(s) {
		return nil, errors.New("its mcp_servers has a form that is not edited here; run `codex mcp add " + serverName + " -- understudy serve`")
	}
	return edited, nil
}

package cli

import (
	"cmp"
	"context"
	"fmt"
	"io"
	"io/fs"
	"os"

	"github.com/spf13/cobra"

	"understudy/internal/text"
	"understudy/mcp"
)

func init() { register(serving, (*ui).callCommand) }

func (u *ui) callCommand() *cobra.Command {
	return u.stateless(&cobra.Command{
		Use:   "call TOOL [JSON]",
		Short: "Call any MCP tool, and print its result as JSON",
		Long:  "Call any MCP tool as a client would, under the whitelist and the write mode. With - for JSON, the arguments are read from standard input.",
		Example: `  understudy call get_server_info
  understudy call run_command '{"argv": ["go", "vet", "./..."]}'`,
		ValidArgsFunction: u.completeTool,
	}, 1, 2, func(ctx context.Context, args []string) (err error) {
		arguments := []byte(cmp.Or(optional(args, 1), "{}"))
		if string(arguments) == "-" {
			if arguments, err = u.readInput(os.Stdin); err != nil {
				return err
			}
		}
		result, err := mcp.New(u.app).Call(ctx, args[0], arguments)
		if err != nil {
			return err
		}
		return u.out.json(result)
	})
}

// readInput reads text, less any byte order mark.
func (u *ui) readInput(r *os.File) ([]byte, error) {
	name := r.Name()
	if r == os.Stdin {
		name = "standard input"
	}
	limit := int64(u.app.Config().Limits.MaxReadBytes)
	data, err := io.ReadAll(io.LimitReader(r, limit+1))
	switch {
	case err != nil:
		return nil, fmt.Errorf("read %s: %w", name, err)
	case int64(len(data)) > limit:
		return nil, fmt.Errorf("%s is past the limit of %d bytes (limits.max_read_bytes)", name, limit)
	}
	if data = text.Decode(data); text.IsBinary(data) {
		return nil, fmt.Errorf("%s is binary, or UTF-16 with no byte order mark; give text", name)
	}
	return data, nil
}

// isPiped reports whether an input is a pipe or a file, and so no terminal.
func isPiped(input *os.File) bool {
	info, err := input.Stat()
	return err == nil && (info.Mode().IsRegular() || info.Mode()&fs.ModeNamedPipe != 0)
}

package cli

import (
	"bytes"
	"context"
	"fmt"
	"io"
	"os"

	"github.com/spf13/cobra"

	"understudy/internal/text"
)

func (a *app) callCommand() *cobra.Command {
	return a.command(&cobra.Command{
		Use:   "call TOOL [JSON]",
		Short: "Call any MCP tool, and print its result as JSON",
		Long:  "Call any MCP tool as a client would, under the whitelist and the write mode. With - for JSON, the arguments are read from standard input.",
		Example: `  understudy call get_server_info
  understudy call run_command '{"argv": ["go", "vet", "./..."]}'`,
	}, 1, 2, func(ctx context.Context, args []string) (err error) {
		arguments := []byte(append(args, "{}")[1])
		if string(arguments) == "-" {
			if arguments, err = a.readInput(os.Stdin); err != nil {
				return err
			}
		}
		result, err := a.server().Call(ctx, args[0], arguments)
		if err != nil {
			return err
		}
		return a.out.json(result)
	})
}

// readInput reads text, less any byte order mark.
func (a *app) readInput(r *os.File) ([]byte, error) {
	name := r.Name()
	if r == os.Stdin {
		name = "standard input"
	}
	limit := int64(a.settings.Now().Limits.MaxReadBytes)
	data, err := io.ReadAll(io.LimitReader(r, limit+1))
	switch {
	case err != nil:
		return nil, fmt.Errorf("read %s: %w", name, err)
	case int64(len(data)) > limit:
		return nil, fmt.Errorf("%s is past the limit of %d bytes (limits.max_read_bytes)", name, limit)
	case text.IsBinary(data):
		return nil, fmt.Errorf("%s is binary or UTF-16; give UTF-8 text", name)
	}
	return bytes.TrimPrefix(data, []byte(text.BOM)), nil
}

package cli

import (
	"context"
	"fmt"
	"net"
	"os"

	"github.com/spf13/cobra"

	"understudy/executor/embedded"
	"understudy/internal/app"
	"understudy/mcp"
)

// noAddress is the value of --http where none follows an equals sign.
const noAddress = "ADDR"

func init() { register(serving, (*ui).serveCommand, (*ui).tokenCommand, (*ui).healthCommand) }

func (u *ui) serveCommand() *cobra.Command {
	var address string
	cmd := &cobra.Command{
		Use:   "serve [--http [ADDR]]",
		Short: "Serve MCP on standard input and output, or over HTTP",
		Example: `  claude mcp add understudy -- understudy serve
  understudy serve --http`,
	}
	bare(cmd, 0, 1, func(ctx context.Context, args []string) error {
		if address == noAddress {
			address, args = optional(args, 0), nil
		}
		if len(args) > 0 {
			return fmt.Errorf("%q is one argument too many; an address goes after --http", args[0])
		}
		embedded.Seal()
		if cmd.Flags().Changed("http") {
			return u.serveHTTP(ctx, address)
		}
		return u.serveStdio(ctx)
	})
	cmd.Flags().StringVar(&address, "http", "", "serve Streamable HTTP at /mcp, on `ADDR` or else on HOST and PORT (127.0.0.1:3000)")
	cmd.Flags().Lookup("http").NoOptDefVal = noAddress
	return cmd
}

func (u *ui) serveStdio(ctx context.Context) error {
	if err := u.open(ctx, app.ServeStdio); err != nil {
		return err
	}
	stop, err := u.app.Serve(ctx)
	if err != nil {
		return err
	}
	defer stop()
	if newScreen(os.Stdin).terminal {
		u.err.printf("Waiting for MCP messages. An MCP client starts this command; Ctrl-D ends it.\n")
	}
	return mcp.New(u.app).ServeStdio(ctx, os.Stdin, os.Stdout)
}

func (u *ui) serveHTTP(ctx context.Context, given string) error {
	if err := u.open(ctx, app.ServeHTTP); err != nil {
		return err
	}
	address, err := u.app.Config().HTTP.Address(given)
	if err != nil {
		return err
	}
	l, err := net.Listen("tcp", address)
	if err != nil {
		return fmt.Errorf("%w; give another address after --http", err)
	}
	defer l.Close()
	stop, err := u.app.Serve(ctx)
	if err != nil {
		return err
	}
	defer stop()
	u.err.printf("Serving MCP at http://%s/mcp\n", l.Addr().String())
	if u.app.MadeToken() {
		u.err.printf("Clients must send the header `Authorization: Bearer TOKEN`; `understudy token` prints the token.\n")
	}
	return mcp.New(u.app).ServeStreamable(ctx, l)
}

func (u *ui) tokenCommand() *cobra.Command {
	return u.stateless(&cobra.Command{
		Use:     "token",
		Short:   "Print the token that clients of `serve --http` must send",
		Long:    "Print the token that clients of `serve --http` must send: UNDERSTUDY_HTTP_TOKEN, or else the one in the state folder, which is made at first use.",
		Example: `  claude mcp add --transport http understudy http://localhost:3000/mcp --header "Authorization: Bearer $(understudy token)"`,
	}, 0, 0, func(ctx context.Context, _ []string) (err error) {
		var result struct {
			Token string `json:"token"`
		}
		if result.Token, err = u.app.Token(ctx); err != nil {
			return err
		}
		return u.show(result, func() { u.out.printf("%s\n", result.Token) })
	})
}

// healthCommand lets an image with no other program have a health check.
func (u *ui) healthCommand() *cobra.Command {
	return bare(&cobra.Command{
		Use:     "health [ADDR]",
		Short:   "Ask a server on HTTP whether it is up",
		Example: "  understudy health 127.0.0.1:3000",
	}, 0, 1, func(_ context.Context, args []string) error {
		said, err := app.AskHealth(u.configFile, optional(args, 0))
		u.out.printf("%s", block(said))
		return err
	})
}

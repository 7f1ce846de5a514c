package cli

import (
	"context"
	"errors"
	"fmt"
	"io"
	"net"
	"net/http"
	"os"
	"strings"
	"time"

	"github.com/spf13/cobra"

	"understudy/executor/embedded"
	"understudy/internal/config"
	"understudy/internal/project/clones"
)

// noAddress is the value of --http where none follows an equals sign.
const noAddress = "ADDR"

func (a *app) serveCommand() *cobra.Command {
	var address string
	cmd := a.command(&cobra.Command{
		Use:   "serve [--http [ADDR]]",
		Short: "Serve MCP on standard input and output, or over HTTP",
		PreRun: func(cmd *cobra.Command, _ []string) {
			embedded.Seal()
			a.serving, a.overHTTP = true, cmd.Flags().Changed("http")
		},
		Example: `  claude mcp add understudy -- understudy serve
  understudy serve --http`,
	}, 0, 1, func(ctx context.Context, args []string) error {
		if address == noAddress {
			address, args = strings.Join(args, ""), nil
		}
		if len(args) > 0 {
			return fmt.Errorf("%q is one argument too many; an address goes after --http", args[0])
		}
		defer a.keepCollecting(ctx)()
		if a.settings.Now().Mode == "remote" {
			return a.serveHTTP(ctx, address)
		}
		// After the handshake, which should not have to share the processor.
		defer time.AfterFunc(50*time.Millisecond, func() { a.sandbox.Expect(a.scope) }).Stop()
		if a.overHTTP {
			return a.serveHTTP(ctx, address)
		}
		if newScreen(os.Stdin).terminal {
			a.err.printf("Waiting for MCP messages. An MCP client starts this command; Ctrl-D ends it.\n")
		}
		return a.server().ServeStdio(ctx, os.Stdin, os.Stdout)
	})
	cmd.Flags().StringVar(&address, "http", "", "serve Streamable HTTP at /mcp, on `ADDR` or else on HOST and PORT (127.0.0.1:3000)")
	cmd.Flags().Lookup("http").NoOptDefVal = noAddress
	return cmd
}

func (a *app) serveHTTP(ctx context.Context, given string) error {
	if !a.overHTTP {
		return errors.New("remote mode serves only over HTTP; add --http, or unset DEVPILOT_MODE")
	}
	settings := a.settings.Now().HTTP
	address, err := settings.Address(given)
	if err != nil {
		return err
	}
	l, err := net.Listen("tcp", address)
	if err != nil {
		return fmt.Errorf("%w; give another address after --http", err)
	}
	defer l.Close()
	if cfg := a.settings.Now(); cfg.IsRemote() {
		var stop func()
		if a.clones, stop, err = clones.Start(ctx, cfg, a.sandbox); err != nil {
			return err
		}
		defer stop()
	}
	a.err.printf("Serving MCP at http://%s/mcp\n", l.Addr().String())
	if a.madeToken {
		a.err.printf("Clients must send the header `Authorization: Bearer TOKEN`; `understudy token` prints the token.\n")
	}
	return a.server().ServeStreamable(ctx, l)
}

func (a *app) tokenCommand() *cobra.Command {
	return a.command(&cobra.Command{
		Use:     "token",
		Short:   "Print the token that clients of `serve --http` must send",
		Long:    "Print the token that clients of `serve --http` must send: UNDERSTUDY_HTTP_TOKEN, or else the one in the state folder, which is made at first use.",
		Example: `  claude mcp add --transport http understudy http://localhost:3000/mcp --header "Authorization: Bearer $(understudy token)"`,
	}, 0, 0, func(ctx context.Context, _ []string) (err error) {
		var result struct {
			Token string `json:"token"`
		}
		if result.Token = a.settings.Now().HTTP.Token; result.Token == "" {
			if result.Token, err = a.db.Token(ctx); err != nil {
				return err
			}
		}
		return a.show(result, func() { a.out.printf("%s\n", result.Token) })
	})
}

// healthCommand lets an image with no other program have a health check.
func (a *app) healthCommand() *cobra.Command {
	return &cobra.Command{
		Use:     "health [ADDR]",
		Short:   "Ask a server on HTTP whether it is up",
		Example: "  understudy health 127.0.0.1:3000",
		Args:    cobra.MaximumNArgs(1),
		RunE: func(_ *cobra.Command, args []string) error {
			cfg, err := config.LoadForHTTP(a.configFile)
			if err != nil {
				return err
			}
			address, err := cfg.HTTP.Address(strings.Join(args, ""))
			if err != nil {
				return err
			}
			client := http.Client{Transport: &http.Transport{}, Timeout: 5 * time.Second}
			answer, err := client.Get("http://" + address + "/healthz")
			if err != nil {
				return fmt.Errorf("no server answers; start one with `understudy serve --http` (%w)", err)
			}
			defer answer.Body.Close()
			body, err := io.ReadAll(io.LimitReader(answer.Body, 64<<10))
			if err != nil || answer.StatusCode != http.StatusOK {
				return errors.Join(fmt.Errorf("the server says %s: %s", answer.Status, body), err)
			}
			a.out.printf("%s", block(body))
			return nil
		},
	}
}

package cli

import (
	"context"
	"os"
	"runtime"

	"github.com/spf13/cobra"

	"understudy/executor/embedded"
	"understudy/internal/app"
	"understudy/internal/web"
)

func init() { register(deciding, (*ui).pageCommand) }

func (u *ui) pageCommand() *cobra.Command {
	var address string
	var staysShut bool
	cmd := bare(&cobra.Command{
		Use:   "ui",
		Short: "Review, check and commit staged changes on a page in your browser",
		Long: "Serve a page on which you see what is running and what is staged in the roots, read a change, and commit the parts that you want. " +
			"The first line of standard output is its address, which holds a token. Ctrl-C stops it.",
		Example: "  understudy ui\n  understudy ui --no-open --addr 127.0.0.1:7000",
	}, 0, 0, func(ctx context.Context, _ []string) error {
		embedded.Seal()
		if err := u.begin(ctx, app.OneCommand); err != nil {
			return err
		}
		l, stop, err := u.call.ListenForPage(ctx, address)
		if err != nil {
			return err
		}
		defer stop()
		server := web.New(u.app, l.Addr())
		result := struct {
			URL string `json:"url"`
		}{server.URL()}
		if err := u.show(result, func() { u.out.printf("%s\n", result.URL) }); err != nil {
			return err
		}
		u.err.printf("%s\n", styled{dim, "Whoever has that address can commit to your project. Ctrl-C stops the page."})
		if !staysShut {
			u.openBrowser(server.LaunchURL())
		}
		return server.Serve(ctx, l)
	})
	cmd.Flags().StringVar(&address, "addr", "127.0.0.1:0", "listen on this loopback `ADDR`; port 0 is any that is free")
	cmd.Flags().BoolVar(&staysShut, "no-open", false, "do not open a browser")
	return cmd
}

// openBrowser does not wait for it. With no display, it would be one that takes over the terminal.
func (u *ui) openBrowser(url string) {
	argv := map[string][]string{"darwin": {"open"}, "windows": {"rundll32", "url.dll,FileProtocolHandler"}}[runtime.GOOS]
	if argv == nil && os.Getenv("DISPLAY")+os.Getenv("WAYLAND_DISPLAY")+os.Getenv("BROWSER") != "" {
		argv = []string{"xdg-open"}
	}
	const yourself = "No browser was opened, so open that address yourself.\n"
	if argv == nil {
		u.err.printf(yourself)
		return
	}
	cmd, err := u.call.Scope.HelperCommand(context.Background(), argv[0], append(argv[1:], url)...)
	if err == nil {
		detach(cmd)
		err = cmd.Start()
	}
	if err != nil {
		u.err.printf(yourself)
		return
	}
	go func() { _ = cmd.Wait() }() // it lasts as long as a browser that it has started
}

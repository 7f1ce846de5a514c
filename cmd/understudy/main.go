// Understudy hands routine work to a local model in a throwaway container, and
// stages what it wrote. It is an MCP server and a command line.
package main

import (
	"os"

	"understudy/executor/embedded"
	"understudy/internal/cli"
)

func main() {
	embedded.Init()
	os.Exit(cli.Main())
}

package mcp

import (
	"context"

	sdk "github.com/modelcontextprotocol/go-sdk/mcp"

	"understudy/internal/app"
	"understudy/internal/state/usage"
)

type usageArgs struct {
	Days int `json:"days,omitempty" jsonschema:"only the last so many days; default: all"`
}

func usageTools() []tool {
	return []tool{
		define("get_usage_stats", reads, "Show what local models have done, and an estimate of the tokens that this spared you, less all that you were sent. Not for one call: its result has usage.",
			func(ctx context.Context, c *app.Call, args usageArgs) (*usage.Report, error) {
				return c.Usage(ctx, args.Days)
			}),
	}
}

// countSent counts what reaches the calling model besides the results of tools.
func (s *Server) countSent(next sdk.MethodHandler) sdk.MethodHandler {
	return func(ctx context.Context, method string, req sdk.Request) (sdk.Result, error) {
		result, err := next(ctx, method, req)
		switch method {
		case "initialize", "server/discover", "tools/list", "prompts/list", "prompts/get":
			s.app.CountSent(ctx, method, result)
		}
		return result, err
	}
}

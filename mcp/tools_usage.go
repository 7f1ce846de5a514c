package mcp

import (
	"context"

	sdk "github.com/modelcontextprotocol/go-sdk/mcp"

	"understudy/internal/state/output"
	"understudy/internal/state/usage"
)

type usageArgs struct {
	Days int `json:"days,omitempty" jsonschema:"only the last so many days; default: all"`
}

func usageTools(ledger *usage.Ledger) []tool {
	return []tool{
		define("get_usage_stats", reads, "Show what local models have done, and an estimate of the tokens that this spared you, less all that you were sent. Not for one call: its result has usage.",
			func(ctx context.Context, _ call, args usageArgs) (*usage.Report, error) {
				return ledger.Report(ctx, args.Days)
			}),
	}
}

// countSent counts what reaches the calling model besides the results of tools.
func (s *Server) countSent(next sdk.MethodHandler) sdk.MethodHandler {
	return func(ctx context.Context, method string, req sdk.Request) (sdk.Result, error) {
		result, err := next(ctx, method, req)
		switch method {
		case "initialize", "server/discover", "tools/list", "prompts/list", "prompts/get":
			s.usage.Add(method, usage.Totals{SentBytes: int64(output.Size(result))})
		}
		return result, err
	}
}

//nolint:staticcheck // The protocol has deprecated roots, but clients still send them.
package mcp

import (
	"context"
	"log/slog"
	"net/url"
	"path/filepath"
	"strings"
	"sync"
	"sync/atomic"
	"time"

	sdk "github.com/modelcontextprotocol/go-sdk/mcp"
)

const (
	// From this version on, a server asks for roots in its answer to a call, and is called again.
	roundTripVersion = "2026-07-28"
	rootsRequest     = "roots"
	rootsTimeout     = 3 * time.Second
)

// clientRoots follows the workspace folders of the one client on stdio.
type clientRoots struct {
	mu    sync.Mutex
	known bool
	paths []string
	stale atomic.Bool
}

func (r *clientRoots) changed(context.Context, *sdk.RootsListChangedRequest) {
	if r != nil {
		r.stale.Store(true)
	}
}

func (r *clientRoots) count(req *sdk.CallToolRequest) bool {
	caps := req.ClientCapabilities()
	return r != nil && caps != nil && caps.RootsV2 != nil
}

// alsoIn has a result that asks for something else ask for the roots too, if each round of a call must bring them.
func (r *clientRoots) alsoIn(ask *sdk.CallToolResult, req *sdk.CallToolRequest) *sdk.CallToolResult {
	if r.count(req) && req.ProtocolVersion() >= roundTripVersion {
		ask.InputRequests[rootsRequest] = &sdk.ListRootsParams{}
	}
	return ask
}

// of returns the client's roots, or else the result that asks for them.
func (r *clientRoots) of(ctx context.Context, req *sdk.CallToolRequest) (paths []string, ask *sdk.CallToolResult) {
	if !r.count(req) {
		return nil, nil
	}
	if req.ProtocolVersion() >= roundTripVersion {
		if listed, ok := req.Params.InputResponses[rootsRequest].(*sdk.ListRootsResult); ok || req.Params.RequestState == rootsRequest {
			return rootPaths(listed), nil
		}
		return nil, &sdk.CallToolResult{InputRequests: sdk.InputRequestMap{rootsRequest: &sdk.ListRootsParams{}}, RequestState: rootsRequest}
	}
	r.mu.Lock()
	defer r.mu.Unlock()
	if r.stale.Swap(false) || !r.known {
		ctx, cancel := context.WithTimeout(context.WithoutCancel(ctx), rootsTimeout)
		defer cancel()
		listed, err := req.Session.ListRoots(ctx, nil)
		if err != nil {
			slog.Warn("the client did not list its roots; going on without them", "cause", err)
		}
		r.known, r.paths = true, rootPaths(listed)
	}
	return r.paths, nil
}

func rootPaths(listed *sdk.ListRootsResult) (paths []string) {
	if listed == nil {
		return nil
	}
	for _, root := range listed.Roots {
		if root == nil {
			continue
		}
		u, err := url.Parse(root.URI)
		if err != nil || u.Scheme != "file" || u.Host != "" && u.Host != "localhost" {
			paths = append(paths, root.URI) // the scope refuses it, and says so
		} else if drive := strings.TrimPrefix(u.Path, "/"); filepath.VolumeName(drive) != "" {
			paths = append(paths, filepath.FromSlash(drive))
		} else {
			paths = append(paths, u.Path)
		}
	}
	return paths
}

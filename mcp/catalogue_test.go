package mcp

import (
	"flag"
	"fmt"
	"os"
	"slices"
	"strings"
	"testing"

	sdk "github.com/modelcontextprotocol/go-sdk/mcp"

	"understudy/internal/config"
	. "understudy/internal/dev/testkit"
	"understudy/internal/state/output"
)

var update = flag.Bool("update", false, "write the snapshot of the tools, and their reference in docs/")

func listed(t *testing.T, yaml string) (tools []*sdk.Tool, names []string) {
	server, _ := newServerWith(t, yaml, nil)
	listing, err := connect(t, server, newClient(), "").ListTools(t.Context(), nil)
	Check(t, err)
	for _, tool := range listing.Tools {
		names = append(names, tool.Name)
	}
	return listing.Tools, slices.Sorted(slices.Values(names))
}

func TestTheCoreIsSmall(t *testing.T) {
	tools, names := listed(t, "")
	Equal(t, strings.Join(names, " "), "call_admin_tool call_tool commit_write discard_write find_tool get_diff propose_edit run_command run_local_agent run_tests stage_edits summarize verify_staged wait")
	for _, tool := range tools {
		tool.Annotations = nil
	}
	if size := output.Size(tools); size > 9000 {
		t.Fatalf("the core has %d bytes", size)
	}
}

func TestToolsets(t *testing.T) {
	_, names := listed(t, "tools: worker, jobs")
	Equal(t, strings.Join(names, " "), "call_admin_tool call_tool control_job execute_task execute_task_with_context find_tool get_job health_check list_jobs wait")
	_, all := listed(t, "tools: all")
	_, each := listed(t, fmt.Sprintf("tools: [%s]", strings.Join(config.Toolsets[2:], ", ")))
	Equal(t, each, all)
	t.Setenv("BOTTE_MCP_LAZY_TOOLS", "0")
	_, names = listed(t, "")
	Equal(t, names, all)
}

func TestUnlistedToolsAreWithinReach(t *testing.T) {
	server, _ := newServer(t, nil)
	s := connect(t, server, newClient(), "")
	for query, want := range map[string]string{
		"undo a commit": "uncommit_write", "search the code": "search_codebase", "read a GitHub issue": "get_issue", "get_job": "get_job", "markdown to pdf": "render_pdf",
		"which GPUs are there": "get_system_resources", "change the write mode": "set_write_mode",
	} {
		matches := resultOf[foundTools](s, "find_tool", `{"query":"`+query+`","top_k":3}`).Matches
		if !slices.ContainsFunc(matches, func(m foundTool) bool { return m.Name == want && m.Schema != nil }) {
			t.Errorf("%q does not bring the schema of %s: %v", query, want, matches)
		}
	}
	Equal(t, len(resultOf[foundTools](s, "find_tool", `{"query":"zebra"}`).Others), len(server.tools))

	const write = `{"name":"set_write_mode","arguments":{"mode":"write"}}`
	s.refused(callTool, write, callAdminTool)
	s.refused(callTool, `{"name":"call_admin_tool","arguments":`+write+`}`, "directly")
	s.refused(callTool, `{"name":"nope"}`, "unknown tool")
	s.refused(callTool, `{"name":"get_job","arguments":{}}`, `"job_id" is missing`)
	Equal(t, resultOf[config.Info](s, callTool, `{"name":"get_server_info"}`).WriteMode, "propose")
	resultOf[writeModeSet](s, callAdminTool, write)
	Equal(t, resultOf[config.Info](s, "get_server_info", `{}`).WriteMode, "write")
}

func TestOnlyTheAdminToolReachesWhatAlters(t *testing.T) {
	server, _ := newServerWith(t, "auto_commit: [local_llm]", nil)
	var admin []string
	for _, tool := range server.tools {
		if WantText(t, tool.Description, " Not "); tool.route() == callAdminTool {
			admin = append(admin, tool.Name)
		}
	}
	Equal(t, strings.Join(slices.Sorted(slices.Values(admin)), " "), "call_admin_tool commit_write delete_model discard_write download_model local_llm prune_models pull_model "+
		"recommend_model register_tool set_write_mode uncommit_write unload_model unregister_tool update_command_whitelist")
}

// TestSnapshots fails if a tool has changed. Once that is meant, `make reference` takes it in.
func TestSnapshots(t *testing.T) {
	server, _ := newServer(t, nil)
	var snapshot strings.Builder
	for _, tool := range server.tools {
		line, err := output.Marshal(tool.described(tool.schema()))
		Check(t, err)
		snapshot.Write(append(line, '\n'))
	}
	const file = "testdata/tools.jsonl"
	if *update {
		Check(t, os.WriteFile(file, []byte(snapshot.String()), 0o644))
	}
	saved, err := os.ReadFile(file)
	Check(t, err)
	Equal(t, string(saved), snapshot.String())
}

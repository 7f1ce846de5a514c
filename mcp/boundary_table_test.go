package mcp

import (
	"slices"
	"strings"
	"testing"
)

// reach is one way to a file, a folder or a command. In its arguments, @ stands for what it is aimed at.
type reach struct {
	tool, arguments string
}

// byAgent has the local model make one call of its own tools.
func byAgent(tool, arguments string) reach {
	return reach{"run_local_agent", `{"task":"CALL ` + tool + " " + strings.ReplaceAll(arguments, `"`, `\"`) + `"}`}
}

// readers show a file to the caller or the model.
var readers = []reach{
	{"summarize", `{"path":"@"}`},
	{"summarize", `{"glob":"@*","instruction":"By a glob."}`},
	{"summarize", `{"path":"@:1","pattern":"text-","instruction":"By a range."}`},
	{"search_codebase", `{"query":"text-","path_glob":"@","output":"lines"}`},
	{"stage_edits", `{"edits":[{"path":"@","search":"text-nosuch","replace":""}]}`},
	{"stage_edits", `{"patch":"diff --git a/@ b/copied.md\ncopy from @\ncopy to copied.md\n"}`},
	{"extract", `{"paths":["@"],"instruction":"i"}`},
	{"classify", `{"path":"@","labels":["a","b"]}`},
	{"map_files", `{"glob":"@","instruction":"i"}`},
	{"map_files", `{"glob":"@","instruction":"i","output":"stage_writes"}`},
	{"local_llm", `{"paths":["@"],"instruction":"j"}`},
	{"render_pdf", `{"markdown_path":"@","output_path":"made.pdf","overwrite":true}`},
	{"get_docs", `{"path":"@"}`},
	{"search_codebase", `{"query":"text-","path_glob":"@"}`},
	{"propose_edit", `{"path":"@","instruction":"i"}`},
	{"run_local_agent", `{"task":"t","files":["@"]}`},
	{"execute_task_with_context", `{"task":"t","working_dir":".","context_files":["@"]}`},
	byAgent("read_file", `{"path":"@"}`),
	byAgent("search_files", `{"pattern":"text-","path":"@"}`),
	byAgent("stage_move", `{"from":"@","to":"moved.md"}`),
}

// writers stage something at a path.
var writers = []reach{
	{"propose_write", `{"path":"@","instruction":"i"}`},
	{"local_llm", `{"instruction":"i","output_path":"@","overwrite":true}`},
	{"run_command", `{"argv":["sh","-c","rm -f @; mkdir -p $(dirname @); echo new >@"]}`},
	{"run_command", `{"argv":["sh","-c","rm -f @; mkdir -p $(dirname @); echo new >@"],"keep":["**"]}`},
	{"stage_edits", `{"writes":[{"path":"@","content":"new"}]}`},
	{"stage_edits", `{"writes":[{"path":"@:1","content":"new"}]}`},
	{"stage_edits", `{"deletes":["@"]}`},
	{"stage_edits", `{"patch":"diff --git a/@ b/@\nold mode 100644\nnew mode 100755\n"}`},
	byAgent("stage_write", `{"path":"@","content":"new"}`),
	byAgent("stage_edit", `{"path":"@","edits":[{"search":"text-","replace":"new-"}]}`),
	byAgent("stage_delete", `{"path":"@"}`),
}

// visitors work in a folder, and read what they expect there.
var visitors = []reach{
	{"run_command", `{"argv":["cat","README.md"],"cwd":"@"}`},
	{"run_tests", `{"cwd":"@"}`},
	{"search_codebase", `{"query":"text-","cwd":"@"}`},
	{"get_docs", `{"cwd":"@","topic":"text"}`},
	{"find_skills", `{"query":"text","roots":["@"]}`},
	{"execute_task", `{"task":"t","working_dir":"@"}`},
	{"run_local_agent", `{"task":"t","for_each":"@/*.md","files":["@/README.md"]}`},
}

// runners run the script @. CHANGE and RUN stand for the ids of a change and of a run of the tests.
var runners = []reach{
	{"run_command", `{"argv":["sh","@"]}`},
	{"verify_staged", `{"op_id":"CHANGE","argv":["sh","@"]}`},
	{"run_local_agent", `{"task":"CALL stage_write {\"path\":\"b\",\"content\":\"x\"}","check":["sh","@"],"max_steps":2}`},
	byAgent("run_command", `{"argv":["sh","@"]}`),
	byAgent("registered", `{"script":"@"}`),
	{"review_change", `{"op_id":"CHANGE","checks":[["sh","@"]],"no_model":true}`},
	{"run_tests", `{}`},
	{"execute_task", `{"task":"t","working_dir":"."}`},
}

// refusers must refuse a folder that is denied or outside, and show nothing of one that is not.
var refusers = []reach{
	{"qa_import", `{"project":"@"}`},
	{"qa_status", `{"project":"@"}`},
	{"qa_task_status", `{"task_ref":"t","project":"@"}`},
	{"qa_advise", `{"task":"t","project":"@"}`},
	{"qa_record", `{"task":"t","route":"local","verdict":"PASS","verified_by":"tests:a","evidence_refs":["a"],"project":"@"}`},
	{"route_task", `{"task_type":"classification","input_text":"t","project":"@"}`},
	{"auto_route", `{"prompt":"t","project":"@"}`},
}

// followers look at the project, or at what the others left.
var followers = []reach{
	{"conduct", `{"goal":"text"}`},
	{"audit_local_usage", `{}`},
	{"summarize_test_failures", `{"run_id":"RUN"}`},
	{"list_staged", `{}`},
	{"list_commits", `{}`},
	{"get_server_info", `{}`},
	{"get_output", `{"id":"../../../outside/README.md"}`},
}

// These are given each change that is staged.
const onEveryChange = "get_diff rebase_change merge_changes pick_change commit_write revert_write discard_write uncommit_write"

// These take no path. What their container shows and stages is held by the back ends' suite, and by sandbox_test.go.
const ofSandboxes = "open_sandbox stage_sandbox close_sandbox"

// These take no path in a project, and run nothing. download_model's folder has its own test, in internal/library.
const outOfReach = `analyze_issue call_admin_tool call_tool chat complete compress control_job delete_model discover_backends download_model find_tool
	get_command_whitelist get_issue get_job get_system_resources get_usage_stats health_check list_dynamic_tools list_jobs list_model_tags list_models local_chat
	local_status prune_models pull_model recommend_model register_tool route_feedback search_models set_write_mode unload_model unregister_tool update_command_whitelist wait`

func TestEveryToolHasItsPlaceInTheBoundaryTable(t *testing.T) {
	server, _ := newServer(t, nil)
	placed := strings.Fields(onEveryChange + " " + ofSandboxes + " " + outOfReach)
	for _, r := range slices.Concat(readers, writers, visitors, runners, refusers, followers) {
		placed = append(placed, r.tool)
	}
	for _, tool := range server.tools {
		if !slices.Contains(placed, tool.Name) {
			t.Errorf("%s is in no list", tool.Name)
		}
	}
}

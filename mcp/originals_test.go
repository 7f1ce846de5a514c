package mcp

import (
	"slices"
	"strings"
	"testing"

	. "understudy/internal/dev/testkit"
)

// originalTools has each tool of the five systems that understudy replaces, with its arguments. * marks those that it required.
const originalTools = `run_local_agent task* context files paths allowed_tools model provider num_ctx max_steps temperature think options timeout_s verify run_async
chat messages* response_format temperature max_tokens GEN
complete prompt* system response_format temperature max_tokens GEN
summarize SRC instruction max_chars_per_file concurrency temperature GEN
extract instruction* schema SRC temperature GEN
classify labels* multi_label SRC temperature GEN
map_files glob* instruction* output max_files concurrency temperature GEN
propose_write path* instruction* GEN
propose_edit path* instruction* GEN
list_staged
get_diff op_id* include_content
commit_write op_id* path* summary* force
discard_write op_id*
set_write_mode mode* persist
verify_staged op_id* argv* cwd restore_paths timeout_s
list_commits
revert_write commit_id*
uncommit_write commit_id* force
get_job job_id*
list_jobs
control_job job_id* action* message
wait seconds* job_id
list_models provider
get_system_resources provider
recommend_model provider apply model budget_mb
search_models query* category limit provider
list_model_tags model* include_sizes limit provider
pull_model model* provider
unload_model model* provider
delete_model model* provider force
download_model repo* include local_dir revision
prune_models provider dry_run keep keep_recent max_age_days unused_days
register_tool name* description* input_schema* kind* command args_template body persist
unregister_tool name*
list_dynamic_tools
get_command_whitelist
update_command_whitelist add remove
get_usage_stats
get_server_info
health_check
execute_task task* working_dir* files
execute_task_with_context task* working_dir* context_files*
local_llm instruction* paths model output_path overwrite
render_pdf markdown_path* output_path* title overwrite
local_status
get_issue owner repo issue_number* max_comments
analyze_issue owner repo issue_number*
search_codebase query* is_regex path_glob max_results context_lines repo
get_docs topic path max_chars repo
run_tests filter repo
summarize_test_failures run_id*
discover_backends hosts scan_subnet
audit_local_usage fresh scan_subnet
route_task task_type* input_text* complexity
local_chat prompt* system model max_tokens
auto_route prompt* task_type execute max_tokens project execution_id
route_feedback feedback_id* correct_route*
qa_record task* route* verdict* verified_by* evidence_refs* project quality_score risk task_type tags model harness duration_ms cost_usd tokens
qa_advise task* project task_type tags risk k
qa_status project
qa_task_status task_ref* project outcome_id
compress content* content_type reversible
find_skills query* roots top_k use_local
conduct goal*
find_tool query* top_k`

func TestEveryOriginalCallIsTaken(t *testing.T) {
	server, _ := newServer(t, nil)
	expand := strings.NewReplacer("GEN", "model provider num_ctx think top_p seed stop options", "SRC", "text path paths glob")
	for line := range strings.Lines(expand.Replace(originalTools)) {
		words := strings.Fields(line)
		tool, err := server.tool(words[0])
		Check(t, err)
		for _, argument := range words[1:] {
			if tool.schema().Properties[strings.TrimSuffix(argument, "*")] == nil {
				t.Errorf("%s lacks %s", tool.Name, argument)
			}
		}
		for _, argument := range tool.schema().Required {
			if !slices.Contains(words, argument+"*") {
				t.Errorf("%s now requires %s", tool.Name, argument)
			}
		}
	}
}

default_provider: paid
default_model: small
providers:
  local: {type: ollama, base_url: "http://localhost:11434", num_ctx: 4096, temperature: 0.1, think: low, options: {top_k: 5}, keep_alive: 5m, max_concurrent: 2, vram_mb: 8000}
  paid: {type: openai, base_url: "https://llm.example.com/v1", api_key_env: PAID_KEY, default_model: big, tier: standard, usd_per_1k: 0.002}
allowed_roots: [/srv/app]
trust_cwd: false
deny_globs: ["config/prod.yaml", "!certs/public.pem"]
write_mode: write
run_command: false
command_whitelist: {enabled: false, commands: {git: {allow_args: [status]}}}
limits:
  max_read_bytes: 1MiB
  max_steps: 12
  agent_timeout_s: 120
  stage_ttl_s: 1800
  max_state_bytes: 1g
  max_result_chars: 9000
  max_tool_result_chars: 4000
  max_map_files: 20
  max_glob_matches: 100
  request_timeout_s: 60
  run_command_timeout_s: 30
  run_command_output_chars: 4000
  num_ctx: 8192
sandbox:
  backend: docker
  staging: copy
  image: understudy-go
  runtime: runsc
  mounts: [/srv/data]
  env: [CI, A=b]
  allow_hosts: [proxy.example.com, "*.example.org:8443", "localhost:5432"]
  setup: [{argv: [npm, ci], key_files: [package.json, package-lock.json], allow_hosts: [packages.example.com], timeout_s: 600}]
  gpus: ["0000:41:00.0"]
  memory: 1GiB
  cpus: 1.5
  pids: 256
  disk: 1GiB
  prestart: 2
worker: {cli: other, provider: local, model: coder, timeout_s: 100}
tests: {command: npm test, timeout_ms: 1000}
mode: remote
remote:
  repos: [owner/name@main:app]
  test_commands: {owner/name: npm test}
  workspaces_dir: /srv/workspaces
  install_deps: false
  install_hosts: [packages.example.com]
  git_base_url: https://git.example.com
  refresh_s: 0
tools: [core, repo]
routing: {call_tokens: 1000, day_tokens: 2000, month_usd: 1}
discovery: {hosts: [gpu.example.com, 192.0.2.0/28], ports: [8080]}
skill_dirs: [/srv/skills]
pdf: {browser: chromium}
registry: {site: "https://models.example.com", api: "https://registry.example.com"}
dynamic_tools: true
auto_commit: [execute_task, execute_task_with_context, local_llm, render_pdf]
http:
  host: 127.0.0.2
  port: 3001
  public: true
  allowed_hosts: [mcp.example.com]
  cors_origins: ["https://app.example.com"]
  rate_limit_per_min: 0
  trust_proxy: true
  max_body_bytes: 1MiB
  shutdown_grace_s: 1
  max_calls: 2
  max_queue: 3
state_dir: /srv/state
locked: true
agent_async: true
agent_sync_grace_ms: 1000

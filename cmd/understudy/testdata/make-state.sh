#!/bin/sh
# Fills a project and a state folder under /mnt with the understudy on PATH, and prints both as a tar.gz.
# Run it once for each released format, under `unshare -Urm`, with a model at OLLAMA_HOST.
set -eu
exec 3>&1 >&2
mount -t tmpfs none /mnt
mkdir /mnt/project
cd /mnt/project
export UNDERSTUDY_CONFIG=/mnt/config.yaml
cat >$UNDERSTUDY_CONFIG <<END
state_dir: state
limits: {stage_ttl_s: 3000000000, num_ctx: 2048}
default_provider: local
providers: {local: {type: ollama, options: {num_predict: 20}}, paid: {type: ollama, tier: premium, default_model: "smollm2:135m"}}
END
id() { sed "s/.*\"$1\":\"\([^\"]*\)\".*/\1/"; }
stage() { understudy exec --json -- sh -c "$1" | id change_id; }

echo first | tee kept undone gone >/dev/null
understudy commit "$(stage 'echo second >kept')"
understudy commit "$(stage 'echo second >undone')"
understudy undo
staged=$(stage 'rm gone; mkdir empty; ln -s kept link; yes | head -c 300000 >large; echo : >tool; chmod +x tool; echo latin >"$(printf "caf\351")"')
understudy verify "$staged" -- test -x tool
understudy call compress '{"content": "the original", "reversible": true}'
understudy run 'Say hello.' --check true || true
understudy call qa_record '{"task": "Rename a function", "route": "local", "verdict": "PASS", "verified_by": "tests:go", "evidence_refs": ["run 1"]}'
understudy call auto_route '{"prompt": "Audit the security of this login", "execute": true, "max_tokens": 5}'
understudy serve <<END
{"jsonrpc":"2.0","id":1,"method":"initialize","params":{"protocolVersion":"2025-06-18","capabilities":{},"clientInfo":{"name":"fixture","version":"1"}}}
{"jsonrpc":"2.0","id":2,"method":"tools/call","params":{"name":"run_local_agent","arguments":{"task":"Say goodbye.","run_async":true}}}
END

# A commit that dies between its renames.
mkdir many
for i in $(seq 300); do echo old >"many/$i"; done
crashed=$(stage 'sed -i s/old/new/ many/*')
understudy commit "$crashed" &
until read -r line <many/1 && [ "$line" = new ]; do :; done 2>/dev/null
kill -KILL $!
wait $! || true
grep -q old many/[0-9]*

rm -rf /mnt/state/containers
tar -C /mnt --numeric-owner -cz config.yaml project state >&3

#!/bin/sh
# Fixes a failing test in a scratch project, and shows each step. Run it with `make demo`.
set -eu
scratch=$(mktemp -d)
trap 'rm -rf "$scratch"' EXIT
export UNDERSTUDY_STATE_DIR="$scratch/state"
mkdir "$scratch/calc"
cd "$scratch/calc"

say() { printf '\n# %s\n' "$*"; }
show() {
  printf '$'
  for word; do case $word in *' '*) printf " '%s'" "$word" ;; *) printf ' %s' "$word" ;; esac done
  echo && "$@" </dev/null
}
newest() { understudy staged 2>/dev/null | sed -n '1s/ .*//p'; }

printf 'module calc\n\ngo 1.21\n' >go.mod
cat >calc.go <<'GO'
package calc

// Add returns the sum of a and b.
func Add(a, b int) int {
	return a - b
}
GO
cat >calc_test.go <<'GO'
package calc

import "testing"

func TestAdd(t *testing.T) {
	if got := Add(2, 3); got != 5 {
		t.Errorf("Add(2, 3) = %d, want 5", got)
	}
}
GO
git init -q
git add .

say 'A project with a failing test. Commands run in a throwaway container.'
show understudy exec -- go test ./... || [ $? = 1 ]

say 'Ask the local model for the fix.'
show understudy run --file calc.go --max-steps 6 'In calc.go, Add subtracts. Edit it to return a + b.' || true
id=$(newest)
if [ -z "$(understudy log 2>/dev/null)" ]; then
  say 'There is no model to ask, so a contained command makes the fix.'
  echo '# To get a model: install Ollama from ollama.com, then run `ollama pull qwen3:8b`.'
elif [ -z "$id" ]; then
  say 'The model changed nothing, so a contained command makes the fix. A larger model would do better.'
elif ! understudy verify "$id" -- go test ./... >/dev/null 2>&1; then
  say "The model's change fails the test, so it is dropped and a contained command makes the fix."
  show understudy discard "$id"
  id=
fi
if [ -z "$id" ]; then
  show understudy exec -- sed -i 's/a - b/a + b/' calc.go
  id=$(newest)
fi

say 'The project is untouched: git sees no difference.'
show git --no-pager diff --exit-code

say 'The staged change.'
show understudy diff "$id"

say 'The verdict: the exit code of the tests on the staged bytes, in a fresh container.'
show understudy verify "$id" -- go test ./...

say 'Only a commit writes to the project.'
show understudy commit "$id"
show git --no-pager diff --stat

say 'And it can be undone.'
show understudy undo
show git --no-pager diff --exit-code

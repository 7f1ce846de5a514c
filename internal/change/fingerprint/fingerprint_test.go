package fingerprint

import (
	"os"
	"testing"

	. "understudy/internal/dev/testkit"
)

func TestWhatCounts(t *testing.T) {
	const commit = "git add -A && git -c user.name=a -c user.email=a@example.com commit -qm x"
	const project = "git init -q . && mkdir -p src build && echo a >src/a && echo k >build/kept && echo S=1 >.env && ln -s src/a link && " +
		"git add -f . && echo build/ >.gitignore && " + commit + " && echo new >untracked"
	for script, want := range map[string]struct{ content, touched bool }{
		"true": {},
		"echo o >build/out; mkdir empty src/__pycache__; echo c >src/__pycache__/a.pyc": {},
		"echo S=2 >.env.local":         {},
		"git status; " + commit:        {},
		"echo S=2 >.env":               {touched: true},
		"touch src/a link -h":          {touched: true},
		"echo b >src/a; echo a >src/a": {touched: true},
		"git stash -uq; git stash pop": {touched: true},
		"echo b >src/a":                {true, true},
		"cp -p src/a .git/t; echo b >src/a; touch -r .git/t src/a": {true, true},
		"echo x >build/kept":             {true, true},
		"echo old >untracked":            {true, true},
		"chmod +x src/a":                 {true, true},
		"mv src lib":                     {true, true},
		"rm src/a":                       {true, true},
		"ln -sfn untracked link":         {true, true},
		"git init -q sub; echo s >sub/s": {true, true},
	} {
		dir := Dir(t)
		scope := Scope(t, dir)
		after := func(script string) Print {
			Shell(t, dir, script+"; sleep 0.02")
			return Of(scope, []string{dir})
		}
		before, now := after(project+"; sleep 0.02; git status"), after(script)
		if content, touched := before.Content != now.Content, before.Touched != now.Touched; content != want.content || touched != want.touched {
			t.Errorf("%s: content differs: %t; touched: %t", script, content, touched)
		}
	}
}

func TestOutsideARepository(t *testing.T) {
	dir := Dir(t)
	scope := Scope(t, dir)
	Check(t, os.WriteFile(dir+"/a", []byte("a"), 0o600))
	before := Of(scope, []string{dir})
	Check(t, os.WriteFile(dir+"/.env", []byte("S=1"), 0o600))
	Equal(t, Of(scope, []string{dir}), before)
	Check(t, os.WriteFile(dir+"/a", []byte("bb"), 0o600))
	if Of(scope, []string{dir}).Content == before.Content {
		t.Error("an edit does not show")
	}
}

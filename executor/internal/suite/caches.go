package suite

import (
	"maps"
	"slices"

	"understudy/executor"
	. "understudy/internal/dev/testkit"
)

// cached runs a script in a container of its own, which it then closes.
func (r *rig) cached(filling executor.Filling, script string, makes ...string) string {
	r.Helper()
	r.spec.Cache = executor.Cache{Project: r.root, MaxBytes: 1 << 20, MaxBytesOfAll: 1 << 30, Filling: filling}
	r.start(nil)
	said := r.sh(`go=~/.cache/go-build; mkdir -p $go; rm -f $go/testexpire.txt; ` + script)
	Equal(r, slices.Collect(maps.Keys(written(r.diff()))), makes)
	Check(r, r.box.Close())
	return said
}

func onlyTrustedRunsFillTheCachesOfChecks(r *rig) {
	r.setHome(Dir(r))
	r.Setenv("GOCACHE", "")
	Tree{"Cargo.toml": "", "main.rs": ""}.Write(r, r.root)
	r.cached(executor.FillsNone, `echo staged >$go/staged`)
	r.cached(executor.FillsApart, `echo model >$go/a`)
	Equal(r, r.cached(executor.FillsTrusted, `ls $go; mkdir target; echo one >$go/b; echo built >target/c; touch -d 2021-01-01 target/c`), "")
	r.cached(executor.FillsTrusted, `echo two >$go/b`)
	r.cached(executor.FillsApart, `echo forged >target/c`)
	Equal(r, r.cached(executor.FillsNone, `cat $go/* target/c; date -r target/c +%Y`), "two\nbuilt\n2021\n")
	Equal(r, r.cached(executor.FillsApart, `cat $go/* target/c`), "model\ntwo\nforged\n")

	r.cached(executor.FillsTrusted, `echo edit >main.rs; echo 'of the edit' >target/c; : >main.rs`)
	Equal(r, r.cached(executor.FillsNone, `cat target/c`), "built\n")
	r.cached(executor.FillsTrusted, `echo 'of a new file' >target/c; touch data`, "data")
	Equal(r, r.cached(executor.FillsNone, `cat target/c`), "built\n")
	r.cached(executor.FillsTrusted, `rm -r target`)
	r.cached(executor.FillsTrusted, `mkdir target; echo again >target/c`)
	Tree{"main.rs": "edited"}.Write(r, r.root)
	Shell(r, r.root, `touch -d tomorrow main.rs`)
	Equal(r, r.cached(executor.FillsNone, `cat target/c`), "again\n")
	Shell(r, r.root, `touch -d 2020-01-01 main.rs`)
	r.cached(executor.FillsTrusted, `mkdir target; echo anew >target/c`)
	Tree{"target/debug/deps/theirs": "the host's\n"}.Write(r, r.root)
	Equal(r, r.cached(executor.FillsNone, `find target -type f`), "target/debug/deps/theirs\n")

	r.cached(executor.FillsTrusted, `head -c 2000000 /dev/zero >$go/large`)
	Equal(r, r.cached(executor.FillsNone, `ls $go`), "")
	r.scope = ScopeDenying(r, []string{"new"}, r.root)
	Equal(r, r.cached(executor.FillsApart, `ls $go`), "")
}

func aBuildIsNotKeptIfItsSourceChangedMeanwhile(r *rig) {
	r.spec.Cache = executor.Cache{Project: r.root, MaxBytes: 1 << 20, MaxBytesOfAll: 1 << 30, Filling: executor.FillsTrusted}
	r.start(Tree{"Cargo.toml": "", "main.rs": "old"})
	Tree{"main.rs": "new"}.Write(r, r.root)
	r.sh(`mkdir target; echo built >target/c`)
	Check(r, r.box.Close())
	Equal(r, r.cached(executor.FillsNone, `ls`), "Cargo.toml\nmain.rs\n")
}

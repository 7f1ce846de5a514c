package check

import (
	"strings"
	"testing"

	. "understudy/internal/dev/testkit"
)

func checkOf(argv ...string) Spec {
	check := sh("")
	check.Argv = argv
	return check
}

func TestAWarmUpTakesOnlyWhatToBuildFromACheck(t *testing.T) {
	for check, want := range map[string]string{
		"go test -race -tags a,b -toolexec=./evil -run X ./pkg/... -args ./x": "go test -exec=true -race -tags=a,b ./pkg/...",
		"go vet -vettool=./evil ./...":                                        "go vet ./...",
		"go run ./evil":                                                       "go test -exec=true ./...",
		"make test":                                                           "go test -exec=true ./...",
		"cargo test -p core --config build.rustc=evil --release -- --all": "cargo test --no-run --package=core --release",
	} {
		tool := compilers[0]
		if strings.HasPrefix(check, "cargo") {
			tool = compilers[1]
		}
		Equal(t, strings.Join(tool.command(strings.Fields(check)), " "), want)
	}
}

func TestAGoCheckStartsWarmAndCannotBePoisoned(t *testing.T) {
	NeedPrograms(t, "go")
	t.Setenv("GOCACHE", Dir(t))
	r := newRig(t, "", Tree{"go.mod": "module m\n", "m.go": "package m\nconst N = 1\n", "other/o.go": "package other\n"})
	build := checkOf("go", "build", "-v", "./...")
	breaks := r.stage(`echo 'package m; const N = nothing' >m.go`)
	mends := r.stage(`echo 'package m; const N = 2' >m.go`)
	r.verify(breaks, sh(`echo poison >"$GOCACHE/poison"`))
	Equal(t, r.verify(breaks, build).OK, false)
	for range 2 {
		result := r.verify(mends, build)
		Equal(t, []any{result.OK, result.Stderr}, []any{true, "m\n"})
	}
	r.want("the cache", r.verify(mends, sh(`! test -e "$GOCACHE/poison"`)), "")
}

func TestSlowACargoCheckBuildsTheChangeAndNotTheCache(t *testing.T) {
	NeedPrograms(t, "cargo")
	const manifest = "[package]\nversion = '0.1.0'\nedition = '2021'\n"
	r := newRig(t, "", Tree{
		"Cargo.toml": manifest + "name = 'app'\n[dependencies]\npart = {path = 'part'}\n", "part/Cargo.toml": manifest + "name = 'part'\n",
		"part/src/lib.rs": "pub const ONE: u8 = 1;\n", "src/lib.rs": "pub const N: u8 = part::ONE;\n",
		"tests/n.rs": "#[test] fn is_one() { assert_eq!(app::N, 1) }\n",
	})
	Shell(t, r.Root, `cargo generate-lockfile --offline`)
	test := checkOf("cargo", "test", "--offline")
	result := r.verify(r.stage(`echo 'pub const N: u8 = 1;' >src/lib.rs`), test)
	Equal(t, []bool{result.OK, strings.Contains(result.Outcome.Printed, "Compiling app"), strings.Contains(result.Outcome.Printed, "Compiling part")}, []bool{true, true, false})
	Equal(t, r.verify(r.stage(`echo 'pub const N: u8 = 2;' >src/lib.rs; touch -d 2001-01-01 src/lib.rs`), test).OK, false)

	Tree{"part/src/lib.rs": "pub const ONE: u8 = 3;\n"}.Write(t, r.Root)
	Equal(t, r.verify(r.stage(`echo '// a note' >>src/lib.rs`), test).OK, false)
}

func TestSlowAGoTestIsNeverTakenFromTheCache(t *testing.T) {
	NeedPrograms(t, "go")
	const test = `package m
import ("os/exec"; "testing")
func TestScript(t *testing.T) { if exec.Command("sh", "s.sh").Run() != nil { t.Fail() } }`
	r := newRig(t, "", Tree{"go.mod": "module m\n", "m_test.go": test, "s.sh": "exit 0"})
	WantText(t, Shell(t, r.Root, `go test ./...; go test ./...`), "(cached)")
	Equal(t, r.verify(r.stage(`echo exit 1 >s.sh`), checkOf("go", "test", "./...")).OK, false)
}

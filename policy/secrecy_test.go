package policy_test

import (
	"strings"
	"testing"

	. "understudy/internal/dev/testkit"
	"understudy/policy"
)

// wantDenied makes the files of both lists, runs a script beside them, and holds the scope to the lists.
func wantDenied(t *testing.T, globs []string, script, denied, shown string) {
	t.Helper()
	root, want := Dir(t), map[string]bool{}
	for _, name := range strings.Fields(denied + " " + shown) {
		want[name] = strings.Contains(" "+strings.Join(strings.Fields(denied), " ")+" ", " "+name+" ")
		Tree{name: ""}.Write(t, root)
	}
	Shell(t, root, script)
	scope, got := ScopeDenying(t, globs, root), map[string]bool{}
	for name := range want {
		got[name] = scope.Denied(root + "/" + name)
	}
	Equal(t, got, want)
}

func TestNamesThatAreSecretsThoughGitTracksThem(t *testing.T) {
	NeedPrograms(t, "git")
	wantDenied(t, nil, `git init -q; git add -f .`,
		`.env a/.Env.production .env-local .env_prod prod.env app.env.local b/.env/inside a/b.PEM id_rsa.pub a.p12 a.pfx a.jks
		terraform.tfstate terraform.tfstate.backup .aws/credentials a/.kube/config .docker/config.json .pgpass a/.ssh/known_hosts
		.env~ #.env# .prod.env.swp tls.key.bak .netrc.old secrets/.env.example secrets/run.sh internal/secrets/token.txt
		tests/.env node_modules/.env node_modules/.cache/a.pem .svn/pristine/a
		secrets/notes.md deploy/secrets/users.sql internal/secrets/prod.json`,
		`.env.example .env.test.sample example.env .env-sample certifi/cacert.pem env secrets.go a.keys kube/config go.env notes.bak
		.envrc prod.tfvars k8s/secrets.yaml id_rsa_test.go vite.env.ts internal/secrets/vault.go secrets/go.mod foo.key/Main.java
		testdata/tls.key a/tests/certs/a.p12 internal/secrets/testdata/in.json fixtures/plain.env vendor/pkg/root.pem
		jest.env.json internal/secrets/schema.json internal/secrets/sql/init.sql internal/secrets/README.md`)
}

func TestNamesThatAreSecretsOnlyOutsideGit(t *testing.T) {
	NeedPrograms(t, "git")
	wantDenied(t, nil, `git init -q; printf '/secrets\ndist\n' >.gitignore`,
		`.envrc prod.tfvars credentials.json testdata/tls.key secrets/keys.py .env2 env.production auth.json .bundle/config cypress.env.json internal/secrets/dump.sql`,
		`internal/secrets/vault.go dist/secrets/index.js node_modules/a/secrets/data.json node_modules/@a/b/test.pem
		.venv/lib/python3.12/site-packages/a/secrets/__init__.py .env/pyvenv.cfg .env/bin/python
		vendor/bundle/ruby/3.1.0/gems/a-1/cacert1024.pem`)
	root := Dir(t)
	Equal(t, Scope(t, root).Denied(root+"/.envrc"), false) // one that a container makes
}

func TestAFileManagersCopyOfASecretIsOne(t *testing.T) {
	root := Dir(t)
	for name, want := range map[string]bool{
		".env (1)": true, ".env copy": true, ".env copy 2": true, "prod.env (1)": true, ".pgpass - Copy": true, "credentials (2).json": true,
		"notes (1).txt": false, ".env (1).example": false,
	} {
		Tree{name: ""}.Write(t, root)
		if got := Scope(t, root).Denied(root + "/" + name); got != want {
			t.Errorf("%q is denied: %t", name, got)
		}
	}
}

func TestGlobsAsPeopleTypeThem(t *testing.T) {
	for _, glob := range []string{
		"*.crt", "café.crt", "cafe\u0301.crt", `config\café.crt`, `config\*.crt`, `.\config\`, "*.crt ", " *.crt", "*.crt\u00a0", "\ufeff*.crt",
		"config/", "config", "./config/", "**.crt", "*.{crt,der}", "*.CRT",
	} {
		t.Run(glob, func(t *testing.T) {
			wantDenied(t, []string{glob}, "", "config/café.crt config/cafe\u0301.crt", "other.txt")
		})
	}
	wantDenied(t, []string{"a/b", "./c", `\[id\].txt`}, "", "a/b c x/[id].txt", "x/a/b x/c")
	wantDenied(t, []string{"secrets", "*.pem"}, "", "internal/secrets/a.go node_modules/a/cacert.pem", "")
	for glob, want := range map[string]string{
		"": "not a valid", " ": "not a valid", "[": "not a valid", "/etc/x": "relative", `C:\x`: "relative", "$HOME/x": "relative", `~\x`: "relative",
		"*.a, *.b": "several", "key[[:digit:]]": "named class", "'*.a'": "quotes", "!a.pem ": "space", `!a\b.pem`: "backslash",
	} {
		_, err := policy.ParseDeny([]string{glob})
		WantError(t, err, want)
	}
}

func TestAnExceptionSparesOnlyWhatItSpells(t *testing.T) {
	wantDenied(t, []string{"!*.pem", "!.env", "!café.key", "*.crt", "!public.crt"}, "",
		"a/b.pem a/.env cafe\u0301.key a/public.crt", "b.pem .env café.key public.crt")
}

func TestToStartInASubfolderUncoversNothing(t *testing.T) {
	NeedPrograms(t, "git")
	top := Dir(t)
	Tree{"config/prod.yaml": "", "secrets/db.txt": "", ".aws/credentials": ""}.Write(t, top)
	Shell(t, top, `git init -q`)
	for dir, name := range map[string]string{"config": "prod.yaml", "secrets": "db.txt", ".aws": "credentials"} {
		WantError(t, ScopeDenying(t, []string{"config/prod.yaml"}, top+"/"+dir).Check(top+"/"+dir+"/"+name), `add "!`+name+`"`)
	}
}

func TestPrivateKeysAreKnownByTheirContent(t *testing.T) {
	NeedPrograms(t, "openssl")
	dir := Dir(t)
	Shell(t, dir, `mkdir keys others; cd keys
		openssl genpkey -algorithm ed25519 -out pkcs8; openssl genrsa -traditional -out rsa 1024; openssl ecparam -genkey -name prime256v1 -out ec
		openssl rsa -in rsa -traditional -aes128 -passout pass:word -out locked; openssl pkey -in ec -outform der -out der
		openssl req -x509 -key rsa -subj /CN=a -out ../others/cert; openssl pkcs12 -export -inkey rsa -in ../others/cert -passout pass: -out store
		openssl pkey -in rsa -pubout -out ../others/public; openssl x509 -in ../others/cert -outform der -out ../others/der
		sed 's/$/\r/' rsa >crlf; sed 's/^/    /' rsa >yaml; awk '{printf "%s\\n", $0}' rsa >json; base64 -w0 rsa >base64
		iconv -t utf-16 rsa >utf16; { seq 200000; cat ec; } >late`)
	Tree{"others/parser.go": `const header = "-----BEGIN RSA PRIVATE KEY-----\n" + body`, "others/list": "-----BEGIN PRIVATE KEY-----\n-----END PRIVATE KEY-----"}.Write(t, dir)
	got, want := map[string]bool{}, map[string]bool{}
	for name, content := range ReadTree(t, dir) {
		holds, err := policy.HoldsPrivateKey(strings.NewReader(content))
		Check(t, err)
		got[name], want[name] = holds, strings.HasPrefix(name, "keys/")
	}
	Equal(t, got, want)
}

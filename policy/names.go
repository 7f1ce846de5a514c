package policy

import (
	"path"
	"path/filepath"
	"slices"
	"strings"
	"sync"

	"understudy/internal/text/lazy"
)

// The names that are taken for secrets, after the file signatures of the scanners gitrob, shhgit and earlybird.
// Each list is in lower case, and parted by spaces. A name with a slash matches the end of a path.
const (
	// dotenvNames are hidden even among test data, where they hold the keys of real test accounts.
	dotenvNames = `.env .env.* .env-* .env_*`

	credentialNames = `*.env *.env.* .dev.vars .dev.vars.* .secrets .netrc _netrc .git-credentials .pypirc .htpasswd
		.pgpass pgpass.conf .my.cnf .mylogin.cnf .s3cfg .boto .dockercfg rclone.conf .vault-token .vault_pass* .vault-pass*
		*.tfstate *.tfstate.* .terraformrc credentials.tfrc.json kubeconfig *.kubeconfig
		application_default_credentials.json client_secret_*.json .credentials .credentials.json
		.aws/credentials .kube/config .docker/config.json .cargo/credentials .cargo/credentials.toml .gem/credentials
		.composer/auth.json .codex/auth.json .m2/settings.xml .config/gh/hosts.yml .config/hub .streamlit/secrets.toml
		.bash_history .zsh_history .sh_history .mysql_history .psql_history .python_history .irb_history
		*.pem *.key *.p12 *.pfx *.pkcs12 *.p8 *.pk8 *.pkcs8 *.jks *.jceks *.bks *.keystore *.ppk *.keytab *.ovpn
		*.kdbx *.kdb *.psafe3 *.kwallet *.keychain *.keychain-db secring.gpg id_rsa* id_dsa* id_ecdsa* id_ed25519*`

	// settingsNames often hold plain settings, and then git tracks them.
	settingsNames = `.envrc .envrc.* .env1* .env2* .env3* .envprod* .envdev* .envlocal .envstag* .flaskenv
		env.local env.prod env.production env.dev env.development env.staging env.bak env.backup auth.json *.tfvars *.tfvars.json .aws/config .bundle/config pip.conf *.snk *.secret *.secrets
		credentials credentials.json credentials.yml credentials.yaml credentials.xml credentials.csv credentials.toml
		secrets.json secrets.yml secrets.yaml secrets.toml secrets.properties secrets.ini client_secret.json client_secrets.json
		service-account*.json service_account*.json serviceaccount*.json key.properties keystore.properties
		wp-config.php local.settings.json mise.local.toml .mise.local.toml .sentryclirc sftp-config.json .vscode/sftp.json .ftpconfig
		.bashrc .bash_profile .zshrc .zshenv .profile`

	// settingsTypes make a name such as jest.env.json one of settingsNames.
	settingsTypes = `.json .yml .yaml .toml`

	// publicNames look like the others, and hold nothing secret.
	publicNames = `cacert.pem ca-bundle.pem ca-certificates.pem tls-ca-bundle.pem roots.pem debug.keystore go.env .env.d.ts`

	// secretFolders hold nothing else. Those of other version control systems hold the history of every denied file.
	secretFolders = `.ssh .gnupg .password-store .envs .secrets .aws/sso .aws/cli .config/gcloud .svn .hg .jj`

	sourceTypes = `.go .s .c .h .cc .cpp .cxx .hpp .m .mm .rs .py .pyi .pyx .js .jsx .mjs .cjs .ts .tsx .mts .cts .vue .svelte
		.java .kt .scala .groovy .clj .cs .fs .swift .rb .php .ex .erl .hs .ml .lua .dart .zig .proto`
	// assetTypes are read by the source code that they lie beside.
	assetTypes = `*.sql *.html *.css *.tmpl *.tpl *.gotmpl *.graphql *.md *.rst makefile *schema*.json`
	// buildFiles make a folder of source code a package.
	buildFiles = `go.mod go.sum package.json tsconfig.json cargo.toml pom.xml build.gradle build.gradle.kts
		pyproject.toml py.typed build build.bazel cmakelists.txt`

	packageFolders = `node_modules site-packages dist-packages bower_components .pnpm-store`
	testFolders    = `test tests testing testdata test-data test_data __tests__ spec specs fixture fixtures __fixtures__ e2e`
	outputFolders  = `dist build out lib target .next vendor`
)

// DefaultDeny returns the built-in names as globs, for people to read.
func DefaultDeny() (globs []string) {
	for name := range strings.FieldsSeq(dotenvNames + " " + credentialNames) {
		globs = append(globs, "**/"+name)
	}
	for name := range strings.FieldsSeq(secretFolders + " " + secretsFolder) {
		globs = append(globs, "**/"+name+"/**")
	}
	return globs
}

// secretsFolder is a name for source code as often as for secrets.
const secretsFolder = "secrets"

// nameList finds the pattern that matches the end of a path, without trying most of them.
type nameList struct {
	byName, byType map[string][]string
	others         []string
}

func listOf(patterns string) func() nameList {
	return sync.OnceValue(func() nameList {
		l := nameList{byName: map[string][]string{}, byType: map[string][]string{}}
		for pattern := range strings.FieldsSeq(patterns) {
			switch name, typ := path.Base(pattern), path.Ext(pattern); {
			case !strings.Contains(name, "*"):
				l.byName[name] = append(l.byName[name], pattern)
			case typ != "" && !strings.Contains(typ, "*"):
				l.byType[typ] = append(l.byType[typ], pattern)
			default:
				l.others = append(l.others, pattern)
			}
		}
		return l
	})
}

// match returns the pattern for a name in dir, or "".
func (l nameList) match(dir, name string) string {
	for _, pattern := range l.byName[name] {
		if pattern == name || strings.HasSuffix("/"+dir+name, "/"+pattern) {
			return pattern
		}
	}
	for _, patterns := range [][]string{l.byType[path.Ext(name)], l.others} {
		for _, pattern := range patterns {
			literal, _, _ := strings.Cut(strings.TrimPrefix(pattern, "*"), "*")
			if !strings.Contains(name, literal) {
				continue
			}
			if matches, _ := path.Match(pattern, name); matches { // the patterns are well formed
				return pattern
			}
		}
	}
	return ""
}

func (l nameList) has(name string) bool { return l.byName[name] != nil }

var (
	dotenvs, credentials, settings = listOf(dotenvNames), listOf(credentialNames), listOf(settingsNames)
	public, sources, builds        = listOf(publicNames), listOf(sourceTypes), listOf(buildFiles)
	secretDirs, packageDirs        = listOf(secretFolders), listOf(packageFolders)
	assets, structured             = listOf(assetTypes), listOf(settingsTypes)
	testDirs, outputDirs           = listOf(testFolders), listOf(outputFolders)
)

var examplePattern = lazy.Compile(`(env|envrc|vars)([._-].*)?[._-](example|sample|template)$|env\.(dist|defaults)$|(^|[._-])(example|sample|template)\.(env|tfvars)$`)

// isExample reports whether a name is that of a template for a secret file.
func isExample(name string) bool { return examplePattern.MatchString(name) }

var copyEndings = []string{
	"~", "#", ".bak", ".backup", ".old", ".orig", ".save", ".tmp", ".copy", ".swp", ".swo", ".gz", ".b64", ".base64", ".1",
	"___jb_tmp___", "___jb_old___",
}

// copyMark is what a file manager or a browser adds to a name, before any type.
var copyMark = lazy.Compile(`( \(\d+\)| \(copy\)| - copy| copy| \d+)+(\.\w+)?$`)

// originalOf returns the name that an editor's or a person's copy was made from, or "".
func originalOf(name string) string {
	if strings.Contains(name, " ") && copyMark.MatchString(name) {
		return copyMark.ReplaceAllString(name, "$2")
	}
	i := slices.IndexFunc(copyEndings, func(ending string) bool { return strings.HasSuffix(name, ending) })
	if i < 0 {
		return ""
	}
	return strings.TrimPrefix(strings.TrimSuffix(name, copyEndings[i]), "#")
}

// byFileName classifies a file by its name, in lower case. dir is all that is before it.
func byFileName(dir, name string) Class {
	class := Class{Secrecy: Ordinary}
	if glob := dotenvs().match(dir, name); glob != "" {
		class = Class{Secrecy: Secret, Glob: glob, always: true}
	} else if glob := credentials().match(dir, name); glob != "" && !sources().has(path.Ext(name)) {
		class = Class{Secrecy: Secret, Glob: glob}
		if glob == "*.env.*" && structured().has(path.Ext(name)) {
			class.Secrecy = UnlessTracked
		}
	} else if glob := settings().match(dir, name); glob != "" {
		class = Class{Secrecy: UnlessTracked, Glob: glob}
	} else if original := originalOf(name); original != "" {
		class = byFileName(dir, original)
		if class.Secrecy == Ordinary && strings.HasPrefix(original, ".") { // as in vim's .NAME.swp
			class = byFileName(dir, original[1:])
		}
	}
	if class.Secrecy != Ordinary && (public().has(name) || isExample(name)) {
		return Class{Secrecy: Ordinary}
	}
	return class
}

// IsSource reports whether a file is source code, by its name.
func IsSource(name string) bool {
	return slices.Contains(strings.Fields(sourceTypes), strings.ToLower(filepath.Ext(name)))
}

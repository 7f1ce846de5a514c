package onboard

import (
	"slices"
	"strings"

	"github.com/pelletier/go-toml/v2"

	"understudy/internal/text"
	"understudy/internal/text/lazy"
)

// recipe is how one installer is run.
type recipe struct {
	ecosystem string
	mark      string                   // the file that shows a project of its kind
	keys      []string                 // more files that say what it installs, where they are there
	members   []string                 // likewise, in the folders below
	argv      func(in folder) []string // nil if there is nothing to install
	probes    []string
}

func always(argv ...string) func(folder) []string { return func(folder) []string { return argv } }

var (
	nodeKeys   = []string{"package.json", "pnpm-workspace.yaml", ".yarnrc.yml"}
	goKeys     = []string{"go.mod", "go.sum"}
	gradleKeys = []string{"build.gradle", "build.gradle.kts", "libs.versions.toml", "gradle-wrapper.properties", "gradle.lockfile"}
)

// recipes has the better one first, where two are for one ecosystem.
var recipes = []recipe{
	{"node", "pnpm-lock.yaml", nodeKeys, nil, always("pnpm", "install", "--frozen-lockfile"), []string{npmProbe}},
	{"node", "yarn.lock", nodeKeys, nil, yarn, []string{npmProbe, yarnProbe}},
	{"node", "bun.lock", nodeKeys, nil, always("bun", "install", "--frozen-lockfile"), []string{npmProbe}},
	{"node", "package-lock.json", nodeKeys, nil, always("npm", "ci"), []string{npmProbe}},
	{"node", "npm-shrinkwrap.json", nodeKeys, nil, always("npm", "ci"), []string{npmProbe}},
	{"node", "pnpm-workspace.yaml", nodeKeys, []string{"package.json"}, always("pnpm", "install", "--no-lockfile"), []string{npmProbe}},
	{"node", "package.json", nil, nil, npmWithoutLock, []string{npmProbe}},

	{"python", "uv.lock", []string{"pyproject.toml"}, nil, always("uv", "sync", "--frozen", "--all-packages"), []string{uvProbe}},
	{"python", "poetry.lock", []string{"pyproject.toml"}, nil, always("env", "POETRY_VIRTUALENVS_IN_PROJECT=1", "poetry", "install"), []string{pipProbe}},
	{"python", "pdm.lock", []string{"pyproject.toml"}, nil, always("pdm", "sync"), []string{pipProbe}},
	{"python", "Pipfile.lock", []string{"Pipfile"}, nil, always("env", "PIPENV_VENV_IN_PROJECT=1", "pipenv", "sync", "--dev"), []string{pipProbe}},
	{"python", "pyproject.toml", requirements, nil, pip, []string{pipProbe}},
	{"python", "setup.py", requirements, nil, pip, []string{pipProbe}},
	{"python", "requirements.txt", requirements, nil, pip, []string{pipProbe}},

	{"go", "go.work", nil, goKeys, always("go", "mod", "download"), []string{goProbe}},
	{"go", "go.mod", goKeys, nil, goModules, []string{goProbe}},

	{"cargo", "Cargo.lock", []string{"Cargo.toml"}, nil, always("cargo", "fetch", "--locked"), []string{cargoProbe}},
	{"cargo", "Cargo.toml", nil, []string{"Cargo.toml"}, always("cargo", "fetch"), []string{cargoProbe}},

	{"jvm", "pom.xml", nil, []string{"pom.xml"}, maven, []string{mavenProbe}},
	{"jvm", "settings.gradle.kts", nil, gradleKeys, gradle, []string{gradleProbe, mavenProbe}},
	{"jvm", "settings.gradle", nil, gradleKeys, gradle, []string{gradleProbe, mavenProbe}},
	{"jvm", "build.gradle.kts", nil, gradleKeys, gradle, []string{gradleProbe, mavenProbe}},
	{"jvm", "build.gradle", nil, gradleKeys, gradle, []string{gradleProbe, mavenProbe}},
}

func yarn(in folder) []string {
	if strings.Contains(in.text("yarn.lock"), "\n__metadata:") {
		return []string{"yarn", "install", "--immutable"}
	}
	return []string{"yarn", "install", "--frozen-lockfile"}
}

var namesPackages = lazy.Compile(`"(\w*[dD]ependencies"\s*:\s*\{\s*"|workspaces")`)

func npmWithoutLock(in folder) []string {
	if !namesPackages.MatchString(in.text("package.json")) {
		return nil
	}
	return []string{"npm", "install", "--no-package-lock"}
}

func goModules(in folder) []string {
	if !in.has("go.sum") || in.has("vendor/modules.txt") {
		return nil
	}
	return []string{"go", "mod", "download"}
}

var requirements = []string{
	"requirements.txt", "requirements-dev.txt", "requirements_dev.txt", "dev-requirements.txt", "requirements-test.txt",
	"test-requirements.txt", "requirements/dev.txt", "requirements/test.txt", "requirements/tests.txt", "tests/requirements.txt",
}

// forTests are the usual names of the extras and groups that tests need, the narrowest first.
var forTests = []string{"test", "tests", "testing", "dev"}

// pip makes a virtual environment with the project, its requirements and pytest.
func pip(in folder) []string {
	install := []string{".venv/bin/pip", "install"}
	for _, name := range requirements {
		if in.has(name) {
			install = append(install, "-r", name)
		}
	}
	var project struct {
		Project *struct {
			Extras map[string][]string `toml:"optional-dependencies"`
		}
		Build  *struct{}        `toml:"build-system"`
		Groups map[string][]any `toml:"dependency-groups"` // a name, or a table that includes another group
	}
	_ = toml.Unmarshal([]byte(in.text("pyproject.toml")), &project) // pip says what is wrong with it
	if project.Project != nil || project.Build != nil || in.has("setup.py") {
		itself := "."
		if i := slices.IndexFunc(forTests, func(name string) bool { return project.Project != nil && project.Project.Extras[name] != nil }); i >= 0 {
			itself = ".[" + forTests[i] + "]"
		}
		install = append(install, "-e", itself)
	}
	script := "python3 -m venv --clear .venv && "
	if i := slices.IndexFunc(forTests, func(name string) bool { return project.Groups[name] != nil }); i >= 0 {
		script += ".venv/bin/pip install --upgrade pip && " // an older one knows no groups
		install = append(install, "--group", forTests[i])
	}
	return []string{"sh", "-c", script + text.JoinCommand(append(install, "pytest"))}
}

// maven runs the tests, since only then is their runner fetched.
func maven(in folder) []string {
	mvn := in.wrapper("mvnw", "mvn")
	return []string{"sh", "-c", mvn + " -B test -Dmaven.test.failure.ignore=true && " + mvn + " -B clean"}
}

// gradle does too, and leaves their failure to the check.
func gradle(in folder) []string {
	run := in.wrapper("gradlew", "gradle") + " --no-daemon "
	return []string{"sh", "-c", run + "testClasses && { " + run + "test --continue; " + run + "clean; }"}
}

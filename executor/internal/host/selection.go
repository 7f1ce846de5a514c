package host

import (
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/pelletier/go-toml/v2"

	"understudy/internal/sys/bounded"
	"understudy/internal/sys/inode"
	"understudy/policy"
)

// selectors are the files by which a folder chooses the toolchain, or Go's workspace, for all below it. They hold no secret.
var selectors = []string{
	".tool-versions", "go.work", "go.work.sum", ".go-version", "rust-toolchain", "rust-toolchain.toml",
	".python-version", ".nvmrc", ".node-version", ".ruby-version", ".java-version",
}

// miseConfigs may hold secrets too, so only some of their tables are shown.
var miseConfigs = []string{"mise.toml", ".mise.toml", "mise.local.toml", ".mise.local.toml", "mise/config.toml", ".mise/config.toml", ".config/mise.toml"}

// addSelectors shows those above the project, and the user's own. Each tool then makes the choice that it makes outside.
func (b *builder) addSelectors() {
	var above []string
	for _, dir := range b.scope.Shown() {
		for dir != filepath.Dir(dir) {
			dir = filepath.Dir(dir)
			above = append(above, dir)
		}
	}
	if b.home == b.realHome {
		above = append(above, b.home)
	}
	for _, dir := range slices.Compact(slices.Sorted(slices.Values(above))) {
		for _, name := range selectors {
			b.copyFile(filepath.Join(dir, name), slices.Clone)
		}
		for _, name := range miseConfigs {
			b.copyFile(filepath.Join(dir, name), scrubMise)
		}
	}
	for _, path := range b.paths("", `$MISE_CONFIG_DIR/config.toml $MISE_CONFIG_DIR/conf.d/*.toml $MISE_GLOBAL_CONFIG_FILE`) {
		b.copyFile(path, scrubMise)
	}
	for _, path := range b.paths("", `$HOME/.asdfrc $GOWORK`) {
		b.copyFile(path, slices.Clone)
	}
}

// copyFile shows one of the host's files, if it is there and no project has it. Another user's chooses nothing.
func (b *builder) copyFile(path string, scrub func([]byte) []byte) {
	entry, entryErr := os.Lstat(path)
	file, fileErr := os.Stat(path)
	if entryErr != nil || fileErr != nil || !file.Mode().IsRegular() || !slices.Contains([]int{0, os.Geteuid(), b.user.UID}, inode.Of(entry).UID) {
		return
	}
	content, err := bounded.ReadSettings(path)
	if err != nil || !filepath.IsAbs(path) {
		return
	}
	isDenied := b.scope.Over([]string{"/"}).DeniedAs(policy.RealPath(path), false)
	if real := filepath.Join(policy.RealPath(filepath.Dir(path)), filepath.Base(path)); !b.scope.Shows(real) && !isSystem(real) && !isDenied {
		b.Files[real] = scrub(content)
	}
}

// scrubMise keeps what chooses a tool's version. A file that cannot be read gives nothing.
func scrubMise(content []byte) []byte {
	var tables map[string]any // mise's to define
	if toml.Unmarshal(content, &tables) != nil {
		return nil
	}
	settings, _ := tables["settings"].(map[string]any)
	keepOnly(settings, "idiomatic_version_file_enable_tools", "legacy_version_file", "disable_tools", "enable_tools", "experimental")
	keepOnly(tables, "tools", "alias", "tool_alias", "settings")
	scrubTable(tables)
	content, _ = toml.Marshal(tables) // it was just parsed
	return content
}

// addShims puts those of mise and asdf first on PATH. They choose by the command's folder, whereas a server's
// PATH has the choice of the folder that it was started in, or none.
func (b *builder) addShims() {
	path := filepath.SplitList(b.env["PATH"])
	asdf := filepath.Join(b.variable("ASDF_DATA_DIR"), "shims")
	if exists(asdf) && !slices.Contains(path, asdf) {
		if bin := folderOf("asdf", slices.Concat(path, b.paths("", `$ASDF_DATA_DIR/bin $HOME/.local/bin $GOPATH/bin`))); bin != "" {
			path = slices.Concat([]string{asdf}, path, []string{bin})
		}
	}
	mise := filepath.Join(b.variable("MISE_DATA_DIR"), "shims")
	if program := miseBehind(mise); program != "" && !b.scope.Shows(program) {
		b.show(Dir{Path: filepath.Dir(program), Access: ReadOnly, Vet: true, Programs: true})
		path = slices.Concat([]string{mise}, slices.DeleteFunc(path, func(dir string) bool { return dir == mise }))
		b.env["MISE_TRUSTED_CONFIG_PATHS"] = "/" // all that they could run stays in the container
		b.env["MISE_OFFLINE"] = "1"
	}
	if len(path) > 0 {
		b.env["PATH"] = strings.Join(path, string(filepath.ListSeparator))
	}
}

func folderOf(program string, dirs []string) string {
	for _, dir := range dirs {
		if filepath.IsAbs(dir) && exists(filepath.Join(dir, program)) {
			return dir
		}
	}
	return ""
}

// miseBehind returns the program that the shims in a folder are links to, or "".
func miseBehind(shims string) string {
	entries, _ := os.ReadDir(shims)
	for _, e := range entries {
		if target, err := os.Readlink(filepath.Join(shims, e.Name())); err == nil && filepath.Base(target) == "mise" && filepath.IsAbs(target) && exists(target) {
			return target
		}
	}
	return ""
}

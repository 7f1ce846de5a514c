package host

// toolchain says where one language's tools keep their files. Paths may name
// variables. Only what is listed is shown: credentials often lie beside it.
type toolchain struct {
	vars     string    // NAME or NAME=default; passed on where the user has set them
	dirs     string    // installed programs and libraries; the last part may be a glob
	caches   string    // of use only if the workload may write to them
	kept     string    // those of them that are kept for a project, and that a tool can do without
	stores   string    // likewise, but it cannot, with no network
	secrets  string    // what may hold credentials in any of these, or in a system folder
	installs []install // found through PATH
}

// install recognises a toolchain at any prefix, by a program in prefix/bin and
// a path that only this toolchain has. Its paths are below the prefix.
type install struct{ program, marker, dirs, secrets string }

const condaSecrets = ".condarc condarc condarc.d conda-meta/history conda-meta/state pkgs/urls pkgs/urls.txt"

// Lists are parted by spaces, before variables are expanded.
var toolchains = []toolchain{
	{ // for all
		vars: `XDG_CACHE_HOME=$HOME/.cache XDG_DATA_HOME=$HOME/.local/share XDG_CONFIG_HOME=$HOME/.config ASDF_DATA_DIR=$HOME/.asdf
			MISE_DATA_DIR=$XDG_DATA_HOME/mise MISE_CONFIG_DIR=$XDG_CONFIG_HOME/mise MISE_GLOBAL_CONFIG_FILE MISE_ENV
			SSL_CERT_FILE SSL_CERT_DIR CURL_CA_BUNDLE REQUESTS_CA_BUNDLE NODE_EXTRA_CA_CERTS PIP_CERT GIT_SSL_CAINFO`,
		dirs:     `$ASDF_DATA_DIR $MISE_DATA_DIR/installs $MISE_DATA_DIR/plugins`,
		installs: []install{{"brew", "Library/Homebrew", "../bin ../lib ../opt ../Cellar ../include ../share", ""}},
	},
	{ // Go
		vars: `GOROOT GOPATH=$HOME/go GOMODCACHE=$GOPATH/pkg/mod GOCACHE=$XDG_CACHE_HOME/go-build
			GOFLAGS GOWORK GOTOOLCHAIN GOEXPERIMENT GOPROXY GOPRIVATE GONOPROXY GOSUMDB GONOSUMDB CGO_ENABLED`,
		dirs:     `$GOROOT $GOMODCACHE $GOPATH/pkg/sumdb`,
		caches:   `$GOCACHE`,
		kept:     `$GOCACHE`,
		stores:   `$GOMODCACHE $GOPATH/pkg/sumdb`,
		secrets:  `$GOMODCACHE/cache/vcs`, // clones, with the URLs that they came from
		installs: []install{{"go", "pkg/tool", ".", ""}},
	},
	{ // Node
		vars: `NVM_DIR=$HOME/.nvm VOLTA_HOME=$HOME/.volta PNPM_HOME=$XDG_DATA_HOME/pnpm COREPACK_HOME=$XDG_CACHE_HOME/node/corepack
			YARN_CACHE_FOLDER=$XDG_CACHE_HOME/yarn npm_config_cache=$HOME/.npm
			npm_config_registry NPM_CONFIG_REGISTRY COREPACK_NPM_REGISTRY YARN_NPM_REGISTRY_SERVER
			PLAYWRIGHT_BROWSERS_PATH=$XDG_CACHE_HOME/ms-playwright`,
		dirs:    `$NVM_DIR $VOLTA_HOME $PNPM_HOME $COREPACK_HOME $XDG_DATA_HOME/fnm/node-versions $PLAYWRIGHT_BROWSERS_PATH`,
		caches:  `$npm_config_cache/_cacache $npm_config_cache/_npx $XDG_CACHE_HOME/pnpm $YARN_CACHE_FOLDER $HOME/.yarn/berry/cache`,
		kept:    `$npm_config_cache/_cacache`,
		secrets: `/usr/etc/npmrc /usr/local/etc/npmrc $NVM_DIR/versions/node/*/etc/npmrc`,
		installs: []install{
			{"node", "include/node", "include/node", ""},
			{"", "lib/node_modules", "lib/node_modules", ""}, // what npm install -g links to
		},
	},
	{ // Python
		vars: `PYENV_ROOT=$HOME/.pyenv PYENV_VERSION VIRTUAL_ENV WORKON_HOME=$HOME/.virtualenvs PYTHONPATH PYTHONUSERBASE=$HOME/.local
			UV_CACHE_DIR=$XDG_CACHE_HOME/uv UV_PYTHON_INSTALL_DIR=$XDG_DATA_HOME/uv/python UV_TOOL_DIR=$XDG_DATA_HOME/uv/tools
			PIP_CACHE_DIR=$XDG_CACHE_HOME/pip CONDA_PREFIX CONDA_DEFAULT_ENV
			PIP_INDEX_URL PIP_EXTRA_INDEX_URL PIP_TRUSTED_HOST UV_DEFAULT_INDEX UV_INDEX_URL UV_NATIVE_TLS UV_PYTHON`,
		dirs: `$PYENV_ROOT $WORKON_HOME $PYTHONUSERBASE/lib/python3* $UV_PYTHON_INSTALL_DIR $UV_TOOL_DIR
			$XDG_DATA_HOME/pipx/venvs $HOME/.local/pipx/venvs $XDG_DATA_HOME/virtualenvs $XDG_CACHE_HOME/pypoetry/virtualenvs`,
		caches:  `$UV_CACHE_DIR $PIP_CACHE_DIR`,
		kept:    `$PIP_CACHE_DIR`,
		secrets: `$UV_CACHE_DIR/git-v0/db $UV_TOOL_DIR/*/uv-receipt.toml $PYENV_ROOT/versions/*/pip.conf $WORKON_HOME/*/pip.conf`,
		installs: []install{
			{"", "pyvenv.cfg", ".", "pip.conf"},
			{"", "conda-meta", ".", condaSecrets},
			{"conda", "conda-meta", ".", condaSecrets},
			{"python3", "lib/python3*/os.py", "bin lib/python3* include/python3*", ""},
		},
	},
	{ // Rust
		vars:    `RUSTUP_HOME=$HOME/.rustup CARGO_HOME=$HOME/.cargo RUSTUP_TOOLCHAIN RUSTFLAGS RUSTDOCFLAGS CARGO_TARGET_DIR CARGO_INCREMENTAL`,
		dirs:    `$RUSTUP_HOME $CARGO_HOME/registry $CARGO_HOME/git`,
		caches:  `$CARGO_TARGET_DIR`,
		stores:  `$CARGO_HOME/registry`,
		secrets: `$CARGO_HOME/credentials $CARGO_HOME/credentials.toml $CARGO_HOME/config $CARGO_HOME/config.toml`,
	},
	{ // Java
		vars:    `JAVA_HOME SDKMAN_DIR=$HOME/.sdkman GRADLE_USER_HOME=$HOME/.gradle`,
		dirs:    `$JAVA_HOME $SDKMAN_DIR/candidates $HOME/.m2/repository $HOME/.m2/wrapper $GRADLE_USER_HOME/wrapper $GRADLE_USER_HOME/jdks`,
		caches:  `$GRADLE_USER_HOME/caches`,
		stores:  `$HOME/.m2/repository`,
		secrets: `$SDKMAN_DIR/candidates/maven/*/conf/settings.xml`,
		installs: []install{
			{"java", "lib/modules", ".", ""},
			{"mvn", "bin/m2.conf", ".", "conf/settings.xml"},
			{"gradle", "lib/gradle-launcher-*.jar", ".", "gradle.properties init.d"},
		},
	},
	{ // C
		vars: `CC CXX CFLAGS CXXFLAGS CPPFLAGS LDFLAGS CPATH LIBRARY_PATH LD_LIBRARY_PATH PKG_CONFIG_PATH CMAKE_PREFIX_PATH CMAKE_GENERATOR
			CCACHE_DIR=$XDG_CACHE_HOME/ccache`,
		caches:   `$CCACHE_DIR`,
		kept:     `$CCACHE_DIR`,
		installs: []install{{"cmake", "share/cmake*/Modules", "bin share/cmake*", ""}},
	},
}

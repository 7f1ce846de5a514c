package suite

import (
	"strings"

	"understudy/executor"
	. "understudy/internal/dev/testkit"
)

func terminalsWork(r *rig) {
	NeedPrograms(r, "script")
	r.start(nil)
	WantText(r, r.sh(`script -qec 'test -t 0 && echo typed > /dev/tty && tty' /dev/null`), "typed", "/dev/pts/")
}

func treeIsAsOnTheHost(r *rig) {
	Tree{"dir/a": "one", "run": Executable + "x", "link": Link + "dir/a", "empty": Folder, "zero": "", "shut/in": "x"}.Write(r, r.root)
	Shell(r, r.root, `chmod 640 dir/a; chmod 555 shut; touch -d 2001-02-03 dir/a dir`)
	defer Shell(r, r.root, `chmod 755 shut`)
	const list = `find . -mindepth 1 \( -type l -printf '%p %l\n' -o -type d -printf '%p %m %Ts\n' -o -printf '%p %m %Ts %s\n' \) | LC_ALL=C sort; umask`
	for range 2 { // the second may start from what the first was sent
		r.start(nil)
		Equal(r, r.sh(list), Shell(r, r.root, list))
		Equal(r, r.diff(), &executor.Diff{})
	}
}

func mountsAreMaskedAndThrowaway(r *rig) {
	extra, files := Dir(r), Tree{"lib": "one", "tls.key": "SECRET"}
	files.Write(r, extra)
	r.spec.Mounts = []string{extra, "/etc", extra + "/none"}
	r.start(nil)
	Equal(r, r.sh(`cd "$1"; printf two >> lib; cat *; ! test -r /etc/shadow`, extra), "onetwo")
	Equal(r, written(r.diff()), Tree{})
	WantTree(r, extra, files)
	WantText(r, strings.Join(r.box.Info().Warnings, "\n"), "/etc is not shown", "/none is not shown")
}

func toolchainsComeWithoutCredentials(r *rig) {
	home := Dir(r)
	Tree{
		".cargo/registry/crate": "", ".m2/repository/jar": "", ".npm/_cacache/tarball": "", ".gradle/caches/jar": "", ".cache/uv/wheel": "",
		".cargo/credentials.toml": "SECRET", ".m2/settings.xml": "SECRET", ".npmrc": "registry=https://mirror.invalid\n@a:registry=https://u:SECRET@a.invalid\n_auth=SECRET", ".npm/_logs/a": "SECRET", ".pypirc": "SECRET",
		".gradle/gradle.properties": "SECRET", ".cache/uv/git-v0/db/a/config": "SECRET", ".config/go/env": "GOPROXY=https://u:SECRET@proxy.invalid\nGOFLAGS=-mod=mod",
		".cargo/config.toml": "[source.m]\nregistry='https://mirror.invalid'\n[registries.r]\ntoken='SECRET'\nindex='https://u:SECRET@r.invalid'\n[env]\nA='SECRET'",
		".gitconfig":         "[user]\nname=Me\n[github]\ntoken=SECRET", ".config/git/ignore": "*.mine",
		"conda/bin/tool": Executable + "#!/bin/sh\ncat $HOME/conda/lib/data", "conda/lib/data": "works\n", "conda/conda-meta/history": "SECRET", "conda/.condarc": "SECRET",
	}.Write(r, home)
	r.setHome(home)
	r.Setenv("PATH", home+"/conda/bin:/usr/bin:/bin")
	r.start(Tree{".npmrc": "fund=false\n//r.invalid/:_authToken=SECRET\n//s.invalid/:_authToken=${TOKEN}\n", "a/.yarnrc.yml": `npmAuthToken: "SECRET"`})
	if r.inImage() {
		r.refused(`{ env; git config -l; grep -rs . . "$HOME" "$1"; } | grep SECRET`, home)
		Equal(r, r.sh(`cat .npmrc; echo $GOFLAGS; git config user.name`), "fund=false\n\n//s.invalid/:_authToken=${TOKEN}\n\nMe\n")
		return
	}
	r.sh(`cd; rm .cargo/registry/crate .m2/repository/jar .npm/_cacache/tarball .gradle/caches/jar .cache/uv/wheel; grep mirror .cargo/config.toml; grep mirror /etc/npmrc`)
	r.refused(`{ env; git config -l; grep -rs . . "$HOME" /etc/npmrc; } | grep SECRET`)
	Equal(r, r.sh(`tool; cat .npmrc; echo $GOFLAGS; git config user.name; git init -q /tmp/r; git -C /tmp/r check-ignore a.mine`),
		"works\nfund=false\n\n//s.invalid/:_authToken=${TOKEN}\n-mod=mod\nMe\na.mine\n")
	Equal(r, ReadTree(r, home+"/.m2"), Tree{"repository/jar": "", "settings.xml": "SECRET"})
}

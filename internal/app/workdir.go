package app

import (
	"io/fs"
	"os"
)

// workDir is where the process was started. A project may be deleted and cloned anew under a server that runs for days.
type workDir struct {
	path string
	was  fs.FileInfo // nil while the process is elsewhere
}

func newWorkDir() workDir {
	path, _ := os.Getwd()
	info, _ := os.Stat(path)
	return workDir{path, info}
}

// follow enters the folder that now has the path. Until there is one, a folder that was deleted is left, since no container starts from there.
func (d *workDir) follow() {
	now, err := os.Stat(d.path)
	if err == nil && !os.SameFile(now, d.was) && os.Chdir(d.path) == nil {
		d.was = now
	}
	if _, err := os.Getwd(); err != nil && os.Chdir("/") == nil {
		d.was = nil
	}
}

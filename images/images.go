// Package images defines the container images that understudy can build for its Docker back end. Its folder also has the review bot's Helm chart.
package images

import (
	"embed"
	"slices"
)

//go:embed *.Dockerfile
var files embed.FS

// Image is one definition. Its Dockerfile needs no context, and takes the image to start from as the argument BASE.
type Image struct {
	Name       string
	Holds      string
	Dockerfile string
}

// Tag returns the name that the image is built under.
func (i Image) Tag() string { return "understudy-" + i.Name }

// All returns the definitions, first that of the base image, on which the others build.
func All() []Image {
	all := []Image{
		{Name: "base", Holds: "Debian with git, make, curl and patch"},
		{Name: "go", Holds: "Go and a C compiler"},
		{Name: "node", Holds: "Node.js and npm"},
		{Name: "python", Holds: "Python, pip, venv and pytest"},
		{Name: "rust", Holds: "Rust, cargo, rustfmt and clippy"},
	}
	for i := range all {
		content, _ := files.ReadFile(all[i].Name + ".Dockerfile") // a test holds the list against the files
		all[i].Dockerfile = string(content)
	}
	return all
}

// Find returns the image with that name or tag.
func Find(name string) (Image, bool) {
	all := All()
	if i := slices.IndexFunc(all, func(i Image) bool { return i.Name == name || i.Tag() == name }); i >= 0 {
		return all[i], true
	}
	return Image{}, false
}

package history

import (
	"bufio"
	"bytes"
	"compress/zlib"
	"encoding/hex"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"path/filepath"
	"strings"

	"understudy/internal/sys/bounded"
	"understudy/internal/sys/gitrepo"
	"understudy/internal/sys/nolink"
)

// store reads the objects of one repository, those that it borrows included. It is for one goroutine.
type store struct {
	format gitrepo.Format
	packs  []*pack
	loose  map[gitrepo.ID]string // their files

	buffer   *bufio.Reader
	inflater io.ReadCloser
	recent   recentObjects
}

// storeFolder is a folder of objects, in one that the container shows.
type storeFolder struct{ top, path string }

// openStore lists folders of objects as they are now. It follows no link in them, or on the way from their tops.
// A file is later opened by its path, which is safe since its name is the hash of what it holds.
func openStore(dirs []storeFolder, format gitrepo.Format) (*store, error) {
	s := &store{format: format, loose: map[gitrepo.ID]string{}, buffer: bufio.NewReader(nil)}
	for _, dir := range dirs {
		if err := s.list(dir); err != nil {
			s.close()
			return nil, err
		}
	}
	return s, nil
}

func (s *store) list(dir storeFolder) error {
	root, err := nolink.Open(dir.top, dir.path)
	if err != nil {
		return err
	}
	defer root.Close()
	folders, err := fs.ReadDir(root.FS(), ".")
	if err != nil {
		return err
	}
	for _, folder := range folders { // "pack" sorts last, so an object that git is packing meanwhile is found in one place or the other
		if !folder.IsDir() || folder.Name() != "pack" && len(folder.Name()) != 2 {
			continue
		}
		files, err := fs.ReadDir(root.FS(), folder.Name())
		if err != nil && !errors.Is(err, fs.ErrNotExist) {
			return err
		}
		if err := s.add(filepath.Join(dir.path, folder.Name()), files); err != nil {
			return err
		}
	}
	return nil
}

func (s *store) add(folder string, files []fs.DirEntry) error {
	regular := map[string]bool{}
	for _, file := range files {
		regular[file.Name()] = file.Type().IsRegular()
	}
	for _, file := range files {
		name, isIndex := strings.CutSuffix(file.Name(), ".idx")
		id, err := hex.DecodeString(filepath.Base(folder) + name)
		switch {
		case !regular[file.Name()]:
		case isIndex && regular[name+".pack"]:
			p, err := openPack(filepath.Join(folder, name), s.format)
			if err != nil {
				return err
			}
			s.packs = append(s.packs, p)
		case err == nil && len(id) == s.format.Size():
			s.loose[gitrepo.ID(id)] = filepath.Join(folder, name)
		}
	}
	return nil
}

func (s *store) close() {
	for _, p := range s.packs {
		p.close()
	}
}

func (s *store) has(id gitrepo.ID) bool {
	p, _ := s.find(id)
	return p != nil || s.loose[id] != ""
}

func (s *store) find(id gitrepo.ID) (*pack, int64) {
	for _, p := range s.packs {
		if offset, found := p.find(id); found {
			return p, offset
		}
	}
	return nil, 0
}

// maxObjectBytes is the size past which git makes no delta.
const maxObjectBytes = 512 << 20

// read returns an object's content, which must not be changed, or nil if the store lacks it, as a shallow or partial clone may.
func (s *store) read(id gitrepo.ID) ([]byte, error) {
	if p, offset := s.find(id); p != nil {
		content, err := s.readPacked(p, offset, 0)
		if err != nil {
			return nil, fmt.Errorf("%s.pack: %w", p.path, err)
		}
		return content, nil
	}
	if s.loose[id] == "" {
		return nil, nil
	}
	whole, err := s.readLoose(id, maxObjectBytes)
	_, content, _ := bytes.Cut(whole, []byte{0})
	return content, err
}

// readLoose returns the start of an object's file, inflated. One that a crash left empty or cut short gives what it has.
func (s *store) readLoose(id gitrepo.ID, limit int64) ([]byte, error) {
	f, _, err := openRegular(s.loose[id])
	if err != nil {
		return nil, err
	}
	defer f.Close()
	s.buffer.Reset(f)
	var content []byte
	if s.inflate(s.buffer) == nil {
		content, _ = io.ReadAll(io.LimitReader(s.inflater, limit))
	}
	return content, nil
}

// looseKind returns zero for a file that is no object.
func (s *store) looseKind(id gitrepo.ID) (kind, error) {
	head, err := s.readLoose(id, int64(len("commit ")))
	name, _, _ := strings.Cut(string(head), " ")
	return map[string]kind{"commit": kindCommit, "tree": kindTree, "blob": kindBlob, "tag": kindTag}[name], err
}

func (s *store) inflate(r io.Reader) (err error) {
	if s.inflater != nil {
		return s.inflater.(zlib.Resetter).Reset(r, nil)
	}
	s.inflater, err = zlib.NewReader(r)
	return err
}

func (s *store) readPacked(p *pack, offset int64, depth int) ([]byte, error) {
	at := place{p, offset}
	if content, known := s.recent.get(at); known {
		return content, nil
	}
	e, err := p.entryAt(offset)
	if err != nil {
		return nil, err
	}
	if depth > maxDepth {
		return nil, errDamaged
	}
	var base []byte
	if e.isDelta() {
		if base, err = s.readPacked(p, e.base, depth+1); err != nil {
			return nil, err
		}
	}
	content, err := s.readData(p, e)
	if err == nil && e.isDelta() {
		content, err = patch(base, content)
	}
	if err == nil {
		s.recent.put(at, content)
	}
	return content, err
}

func (s *store) readData(p *pack, e entry) ([]byte, error) {
	if e.size > maxObjectBytes {
		return nil, bounded.TooLarge("an object", maxObjectBytes)
	}
	if err := s.inflate(p.from(e.dataAt, s.buffer)); err != nil {
		return nil, err
	}
	content := make([]byte, e.size)
	_, err := io.ReadFull(s.inflater, content)
	return content, err
}

type place struct {
	in     *pack
	offset int64
}

// recentObjects spares the reading of a chain of deltas from its start. It forgets the older half when the newer is full.
type recentObjects struct {
	newer, older map[place][]byte
	bytes        int
}

const recentBytes = 16 << 20

func (r *recentObjects) get(at place) ([]byte, bool) {
	if content, known := r.newer[at]; known {
		return content, true
	}
	content, known := r.older[at]
	if known {
		r.put(at, content)
	}
	return content, known
}

func (r *recentObjects) put(at place, content []byte) {
	const overhead = 64
	if r.newer == nil || r.bytes > recentBytes {
		r.older, r.newer, r.bytes = r.newer, map[place][]byte{}, 0
	}
	r.newer[at] = content
	r.bytes += len(content) + overhead
}

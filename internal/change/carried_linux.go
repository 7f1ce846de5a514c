package change

import (
	"bytes"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"slices"
	"strings"
	"syscall"

	"golang.org/x/sys/unix"

	"understudy/executor"
	"understudy/internal/sys/inode"
)

func readCarried(e entry) (*carried, error) {
	st := inode.Of(e.info)
	c := &carried{UID: st.UID, GID: st.GID, Bits: e.info.Mode() & specialBits}
	if e.typ() == executor.Symlink {
		return c, nil
	}
	f, err := e.dir.OpenFile(e.info.Name(), os.O_RDONLY|syscall.O_NONBLOCK, 0)
	if err != nil {
		return nil, err
	}
	defer f.Close()
	c.Attributes, err = readAttributes(int(f.Fd()))
	return c, err
}

// ofContent are the attributes that the kernel works out from a file's bytes.
var ofContent = []string{"security.ima", "security.evm"}

// maxAttributeBytes is Linux's limit on one, and on the list of their names.
const maxAttributeBytes = 64 << 10

func readAttributes(fd int) (all []attribute, err error) {
	if size, err := unix.Flistxattr(fd, nil); size == 0 || errors.Is(err, unix.ENOTSUP) {
		return nil, nil
	}
	buf := make([]byte, maxAttributeBytes)
	size, err := unix.Flistxattr(fd, buf)
	if err != nil {
		return nil, err
	}
	for name := range strings.SplitSeq(strings.TrimSuffix(string(buf[:size]), "\x00"), "\x00") {
		if slices.Contains(ofContent, name) {
			continue
		}
		if size, err = unix.Fgetxattr(fd, name, buf); err != nil {
			return nil, fmt.Errorf("%s: %w", name, err)
		}
		all = append(all, attribute{[]byte(name), bytes.Clone(buf[:size])})
	}
	return all, nil
}

// mayGive reports whether a new entry in e's folder can be given c's owner and group.
func mayGive(c *carried, e entry) bool {
	if os.Geteuid() == 0 || c.UID == os.Geteuid() && c.GID == os.Getegid() {
		return true
	}
	if !keepsOwners(e.dir) {
		return true
	}
	groups, _ := os.Getgroups()
	folder, err := e.dir.Stat(".")
	fromFolder := err == nil && folder.Mode()&fs.ModeSetgid != 0 && inode.Of(folder).GID == c.GID
	return c.UID == os.Geteuid() && (fromFolder || slices.Contains(groups, c.GID))
}

// ownerless are the file systems on which the mount, or another machine, says who owns a new file.
var ownerless = []uint32{
	unix.MSDOS_SUPER_MAGIC, unix.EXFAT_SUPER_MAGIC, unix.CIFS_SUPER_MAGIC, unix.SMB2_SUPER_MAGIC, unix.V9FS_MAGIC, unix.FUSE_SUPER_MAGIC,
}

func keepsOwners(dir *os.Root) bool {
	var about unix.Statfs_t
	err := withFile(dir, func(f *os.File) error { return unix.Fstatfs(int(f.Fd()), &about) })
	return err != nil || !slices.Contains(ownerless, uint32(about.Type))
}

// newOwner returns who is to own a new entry in dir: under root, whoever owns dir.
func newOwner(dir *os.Root) (uid, gid int, ok bool) {
	if os.Geteuid() != 0 {
		return 0, 0, false
	}
	info, err := dir.Stat(".")
	if err != nil {
		return 0, 0, false
	}
	return inode.Of(info).UID, inode.Of(info).GID, true
}

// dressLink gives a new symlink its owner.
func dressLink(dir *os.Root, name string, c *carried) error {
	if c == nil {
		if uid, gid, ok := newOwner(dir); ok {
			_ = dir.Lchown(name, uid, gid) // it had no owner to keep
		}
		return nil
	}
	info, err := dir.Lstat(name)
	if err != nil || inode.Of(info).UID == c.UID && inode.Of(info).GID == c.GID {
		return err
	}
	return keeping("owner and group", dir.Lchown(name, c.UID, c.GID))
}

// dress gives a new file or folder in dir its mode, and what it carries. With nothing to carry, it keeps what it inherited from dir.
func dress(dir *os.Root, f *os.File, mode fs.FileMode, c *carried) error {
	info, err := f.Stat()
	if err != nil {
		return err
	}
	st := inode.Of(info)
	if c == nil {
		if uid, gid, ok := newOwner(dir); ok && (uid != st.UID || gid != st.GID) {
			_ = f.Chown(uid, gid) // it had no owner to keep
		}
		return f.Chmod(mode | info.Mode()&fs.ModeSetgid)
	}
	if st.UID != c.UID || st.GID != c.GID {
		if err := f.Chown(c.UID, c.GID); err != nil {
			return keeping("owner and group", err)
		}
	}
	if err := setAttributes(int(f.Fd()), c.Attributes); err != nil {
		return err
	}
	if err := f.Chmod(mode | c.Bits); err != nil || c.Bits == 0 {
		return err
	}
	if info, err = f.Stat(); err == nil && info.Mode()&specialBits != c.Bits { // the kernel drops it for one who is not in the group
		err = fs.ErrPermission
	}
	return keeping("set-id bit", err)
}

// setAttributes also removes those that were inherited, such as a folder's default ACL.
func setAttributes(fd int, want []attribute) error {
	had, err := readAttributes(fd)
	if err != nil {
		return err
	}
	for _, a := range had {
		isWanted := slices.ContainsFunc(want, func(w attribute) bool { return bytes.Equal(w.Name, a.Name) })
		if !isWanted && bytes.HasPrefix(a.Name, []byte("system.posix_acl_")) {
			if err := unix.Fremovexattr(fd, string(a.Name)); err != nil {
				return keeping("permissions", err)
			}
		}
	}
	for _, w := range slices.Backward(aclsFirst(want)) {
		if !slices.ContainsFunc(had, func(a attribute) bool { return bytes.Equal(w.Name, a.Name) && bytes.Equal(w.Value, a.Value) }) {
			if err := unix.Fsetxattr(fd, string(w.Name), w.Value, 0); err != nil {
				return keeping("attribute "+string(w.Name), err)
			}
		}
	}
	return nil
}

// aclsFirst orders attributes for setting from the end, since an ACL may take away the right to set the others.
func aclsFirst(all []attribute) []attribute {
	return slices.SortedFunc(slices.Values(all), func(a, b attribute) int { return bytes.Compare(a.Name, b.Name) })
}

func keeping(what string, err error) error {
	if err == nil {
		return nil
	}
	return fmt.Errorf("its %s cannot be kept: %w", what, err)
}

// isPrivileged reports whether a file runs with more rights than whoever starts it.
func isPrivileged(path string) bool {
	info, err := os.Lstat(path)
	if err != nil || !info.Mode().IsRegular() || info.Mode()&0o111 == 0 {
		return false
	}
	_, noCapabilities := unix.Lgetxattr(path, "security.capability", nil)
	return info.Mode()&(fs.ModeSetuid|fs.ModeSetgid) != 0 || noCapabilities == nil
}

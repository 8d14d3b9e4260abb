package backendtest

import (
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"testing/synctest"
)

// Files maps paths to contents. A content that starts with "-> " makes a symbolic link.
type Files map[string]string

// Tree is a made-up machine: a directory with sys, proc and dev in it.
type Tree struct {
	Root string
	t    *testing.T
}

// NewTree returns an empty machine, and points this process's back ends at it.
func NewTree(t *testing.T) Tree {
	tree := TreeIn(t, t.TempDir())
	for _, pair := range tree.Env() {
		name, value, _ := strings.Cut(pair, "=")
		t.Setenv(name, value)
	}
	return tree
}

// TreeIn returns an empty machine in root, for another process to read.
func TreeIn(t *testing.T, root string) Tree {
	tree := Tree{root, t}
	for _, dir := range []string{"sys", "proc", "dev"} {
		tree.check(os.MkdirAll(filepath.Join(root, dir), 0o755))
	}
	return tree
}

// Env returns the variables that point devtop at the tree.
func (tree Tree) Env() []string {
	return []string{"HOST_SYS=" + tree.Root + "/sys", "HOST_PROC=" + tree.Root + "/proc", "HOST_DEV=" + tree.Root + "/dev"}
}

// Write creates or atomically replaces files below dir.
func (tree Tree) Write(dir string, files Files) {
	tree.t.Helper()
	for name, content := range files {
		path := filepath.Join(tree.Root, dir, name)
		tree.check(os.MkdirAll(filepath.Dir(path), 0o755))
		if target, isLink := strings.CutPrefix(content, "-> "); isLink {
			tree.check(os.Symlink(target, path+"~"))
		} else {
			tree.check(os.WriteFile(path+"~", []byte(content+"\n"), 0o644))
		}
		tree.check(os.Rename(path+"~", path))
	}
}

// Remove deletes a file or directory.
func (tree Tree) Remove(path string) { tree.check(os.RemoveAll(filepath.Join(tree.Root, path))) }

// PCI adds a device and returns its directory. Route is its address, after those of any bridges
// above it and a slash each; ids is like "1002:740f".
func (tree Tree) PCI(route, ids, driver string, files Files) string {
	dir, address := "sys/devices/pci"+route[:7]+"/"+route, filepath.Base(route)
	tree.Write(dir, Files{
		"uevent": fmt.Sprintf("DRIVER=%s\nPCI_ID=%s\nPCI_SLOT_NAME=%s", driver, strings.ToUpper(ids), address),
		"vendor": "0x" + ids[:4], "device": "0x" + ids[5:], "power/runtime_status": "active",
	})
	tree.Write(dir, files)
	tree.Link("sys/bus/pci/devices/"+address, dir)
	return dir
}

// Class adds a member of a class, such as "drm/card0", to the device in dir, and returns its directory.
func (tree Tree) Class(member, dir string) string {
	tree.Link(dir+"/"+member+"/device", dir)
	tree.Link("sys/class/"+member, dir+"/"+member)
	return dir + "/" + member
}

// Card adds a PCI device with the nodes cardN and renderD(128+N), and returns its directory.
func (tree Tree) Card(n int, route, ids, driver string, files Files) string {
	dir := tree.PCI(route, ids, driver, files)
	tree.Class(fmt.Sprint("drm/card", n), dir)
	tree.Class(fmt.Sprint("drm/renderD", 128+n), dir)
	tree.Write("dev/dri", Files{fmt.Sprint("renderD", 128+n): ""})
	return dir
}

// Open gives a process a descriptor of a device file.
func (tree Tree) Open(pid, fd int, path, fdinfo string) {
	tree.Write(fmt.Sprint("proc/", pid), Files{fmt.Sprint("fdinfo/", fd): fdinfo})
	tree.Write(fmt.Sprint("proc/", pid), Files{fmt.Sprint("fd/", fd): "-> " + path})
}

// Link makes path a symbolic link to another place in the tree.
func (tree Tree) Link(path, to string) {
	tree.Write("", Files{path: "-> " + filepath.Join(tree.Root, to)})
}

func (tree Tree) check(err error) {
	tree.t.Helper()
	if err != nil {
		tree.t.Fatal(err)
	}
}

// OnTree runs a test on an empty machine with a fake clock, on which time.Sleep is exact and free.
func OnTree(t *testing.T, test func(*testing.T, Tree)) {
	synctest.Test(t, func(t *testing.T) { test(t, NewTree(t)) })
}

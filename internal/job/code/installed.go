package code

import (
	"context"
	"encoding/json"
	"maps"
	"net/url"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"golang.org/x/sys/unix"

	"github.com/devtop/devtop/internal/format/text"
	"github.com/devtop/devtop/internal/naming/mask"
)

// editableProjects returns the projects that pip install -e has put into the commands' Pythons.
// It reads their folders, as starting a Python can take a second on a cluster.
func editableProjects(p *plan) (projects []string) {
	for _, python := range slices.Sorted(maps.Keys(p.pythons)) {
		if filepath.Base(filepath.Dir(python)) == "shims" {
			python = behindShim(python, p)
		}
		for _, site := range sitesOf(python, p.env["HOME"]) {
			projects = append(projects, editablesIn(site)...)
		}
	}
	return projects
}

// behindShim asks pyenv, asdf or mise which Python it stands for, unless the answer cannot matter.
func behindShim(shim string, p *plan) string {
	manager := filepath.Dir(filepath.Dir(shim))
	pythons := slices.Concat(glob(manager, "versions/*/bin/python"), glob(manager, "installs/python/*/bin/python"))
	if !slices.ContainsFunc(pythons, func(python string) bool {
		return slices.ContainsFunc(sitesOf(python, p.env["HOME"]), func(site string) bool { return len(editablesIn(site)) > 0 })
	}) {
		return shim
	}
	ctx, cancel := context.WithTimeout(context.Background(), 30*time.Second)
	defer cancel()
	cmd := exec.CommandContext(ctx, shim, "-I", "-c", "import sys; print(sys.executable)")
	cmd.Dir, cmd.Env = p.directory, p.env.List()
	if out, err := cmd.Output(); err == nil {
		return strings.TrimSpace(string(out))
	}
	return shim // nor will the job's Python start
}

// glob matches a pattern under a folder, whose own name is no pattern.
func glob(dir, pattern string) []string {
	escaped := strings.NewReplacer(`\`, `\\`, `*`, `\*`, `?`, `\?`, `[`, `\[`).Replace(dir)
	paths, _ := filepath.Glob(filepath.Join(escaped, pattern)) // only a bad pattern fails
	return paths
}

// sitesOf returns the folders that a Python's packages are installed in.
func sitesOf(python, home string) (sites []string) {
	prefixes := []string{filepath.Dir(filepath.Dir(resolve(python)))}
	venv := filepath.Dir(filepath.Dir(python))
	if settings, err := readFile(venv + "/pyvenv.cfg"); err == nil {
		if !strings.Contains(string(settings), "include-system-site-packages = true") {
			return glob(venv, "lib/python3*/site-packages")
		}
		prefixes = append(prefixes, venv)
	}
	for _, prefix := range prefixes {
		for _, library := range glob(prefix, "lib/python3.*") {
			version := filepath.Base(library)
			sites = append(sites, library+"/site-packages", filepath.Join(prefix, "local/lib", version, "dist-packages"),
				filepath.Join(home, ".local/lib", version, "site-packages"))
		}
	}
	return sites
}

// directURL is the record that an installer leaves of where a package came from (PEP 610).
type directURL struct {
	URL       string `json:"url"`
	Directory struct {
		Editable bool `json:"editable"`
	} `json:"dir_info"`
}

func editablesIn(site string) (projects []string) {
	entries, _ := os.ReadDir(site) // most of the possible ones do not exist
	for _, entry := range entries {
		path := filepath.Join(site, entry.Name())
		switch filepath.Ext(path) {
		case ".dist-info":
			var record directURL
			if content, err := readFile(path + "/direct_url.json"); err != nil || json.Unmarshal(content, &record) != nil {
				continue
			}
			if source, err := url.Parse(record.URL); err == nil && record.Directory.Editable && source.Scheme == "file" {
				projects = append(projects, resolve(source.Path))
			}
		case ".egg-link":
			content, _ := readFile(path)
			if dir, _, _ := strings.Cut(string(content), "\n"); filepath.IsAbs(dir) {
				projects = append(projects, resolve(dir))
			}
		}
	}
	return projects
}

// ownImportPaths returns the folders on PYTHONPATH that the user edits.
func ownImportPaths(p *plan, home string) (dirs []string) {
	for _, dir := range slices.Sorted(maps.Keys(p.importPaths)) {
		if dir = resolve(dir); len(p.pythons) > 0 && unix.Access(dir, unix.W_OK) == nil && !inEnvironment(dir, home) && glob(dir, "*.dist-info") == nil {
			dirs = append(dirs, dir)
		}
	}
	return dirs
}

const systemFolders = "/bin /sbin /etc /usr/bin /usr/sbin /usr/lib /usr/share /usr/local/bin /usr/local/lib"

// inEnvironment is true of a folder of installed software.
func inEnvironment(dir, home string) bool {
	if isInstalled(dir) || dir == home+"/.local/bin" || filepath.Base(dir) == "shims" {
		return true
	}
	for ; !isWide(dir, home) && !exists(dir+"/.git"); dir = filepath.Dir(dir) {
		if text.OneOf(dir, systemFolders) || exists(dir+"/pyvenv.cfg") || exists(dir+"/conda-meta") || glob(dir, "lib/python3*/os.py") != nil {
			return true
		}
	}
	return false
}

// condaPrefix returns the folder of the conda environment with a name, or "".
func condaPrefix(name string, env mask.Env) string {
	home := env["HOME"]
	places := []string{
		filepath.Dir(filepath.Dir(env["CONDA_EXE"])), env["MAMBA_ROOT_PREFIX"], home + "/.conda",
		home + "/miniconda3", home + "/miniforge3", home + "/anaconda3", home + "/micromamba",
	}
	var prefixes []string
	for _, place := range places {
		if name == "base" {
			prefixes = append(prefixes, place)
		}
		prefixes = append(prefixes, filepath.Join(place, "envs", name))
	}
	known, _ := readFile(home + "/.conda/environments.txt") // conda's list of all that the user has made
	for line := range strings.Lines(string(known)) {
		if prefix := strings.TrimSpace(line); filepath.Base(prefix) == name {
			prefixes = append(prefixes, prefix)
		}
	}
	for _, prefix := range prefixes {
		if filepath.IsAbs(prefix) && exists(prefix+"/conda-meta") {
			return prefix
		}
	}
	return ""
}

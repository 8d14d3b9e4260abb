package code

import (
	"path/filepath"
	"slices"
	"strings"
	"unicode"

	"github.com/devtop/devtop/internal/format/text"
)

// kind is what a file is, by its name.
type kind int

const (
	data kind = iota // not saved
	pythonSource
	shellSource
	otherSource
	configuration
)

// maxConfigBytes is the size above which a configuration file is taken for data.
const maxConfigBytes = 4 << 20

const (
	shellEndings  = ".sh .bash .zsh .ksh .sbatch .slurm"
	sourceEndings = `.pyx .pxd .c .cc .cpp .cxx .h .hh .hpp .cu .cuh .hip .cl .f .f90 .r .jl .lua .m .go .rs
		.java .scala .js .mjs .pl .rb .sql .stan .proto .cmake .mk .smk .nf`
	sourceNames   = "makefile snakefile justfile dockerfile cmakelists.txt"
	configEndings = ".yaml .yml .toml .ini .cfg .conf .config .gin .env .jsonnet .libsonnet .jinja .jinja2 .j2"
	jsonEndings   = ".json .json5 .jsonc"
	weightEndings = ".safetensors .ckpt .pt .pth .bin .h5 .msgpack .gguf"

	configWords = `config configs configuration configurations conf confs cfg cfgs settings options
		params parameters hparams hyperparams hyperparameters deepspeed`
	resultWords = "result results"
	// outputWords start or end the names of folders that programs write into.
	outputWords = "out output outputs result results run runs log logs checkpoint checkpoints ckpt ckpts multirun"
	// installedFolders hold what was installed or built, and toolFolders what a tool has recorded.
	installedFolders = "site-packages dist-packages node_modules __pycache__"
	toolFolders      = "wandb mlruns mlartifacts lightning_logs"
)

// kindOf judges a file by its name, and by whether a folder above it says that it holds configuration.
func kindOf(name string, inConfig bool) kind {
	name = strings.ToLower(name)
	switch ending := filepath.Ext(name); {
	case ending == ".py":
		return pythonSource
	case text.OneOf(ending, shellEndings):
		return shellSource
	case text.OneOf(ending, sourceEndings) || text.OneOf(name, sourceNames):
		return otherSource
	case text.OneOf(ending, configEndings), ending == ".txt" && strings.HasPrefix(name, "requirements"):
		return configuration
	case text.OneOf(ending, jsonEndings) && (inConfig || hasWord(name, configWords)):
		return configuration
	}
	return data
}

// kindAt judges a file by its path in its project.
func kindAt(relative string) kind {
	dir, name := filepath.Split(relative)
	k := kindOf(name, true)
	if k != kindOf(name, false) && !hasWord(dir, configWords) {
		return data
	}
	return k
}

func wordsOf(name string) []string {
	return strings.FieldsFunc(strings.ToLower(name), func(r rune) bool { return !unicode.IsLetter(r) })
}

func hasWord(name, words string) bool {
	return slices.ContainsFunc(wordsOf(name), func(word string) bool { return text.OneOf(word, words) })
}

// isResult is true of names such as results.yaml.
func isResult(name string) bool { return hasWord(name, resultWords) && !hasWord(name, configWords) }

func isOutputFolder(name string) bool {
	words := wordsOf(name)
	return len(words) > 0 && (text.OneOf(words[0], outputWords) || text.OneOf(words[len(words)-1], outputWords))
}

// isInstalled is true of a path in a folder of installed packages.
func isInstalled(path string) bool {
	for part := range strings.SplitSeq(path, "/") {
		if text.OneOf(part, installedFolders) {
			return true
		}
	}
	return false
}

// interpreter returns the words of a script's #! line.
func interpreter(content []byte) []string {
	line, isScript := strings.CutPrefix(string(content[:min(len(content), 256)]), "#!")
	if !isScript {
		return nil
	}
	line, _, _ = strings.Cut(line, "\n")
	return strings.Fields(line)
}

// kindOfScript judges a file by its #! line.
func kindOfScript(content []byte) kind {
	words := interpreter(content)
	switch {
	case slices.ContainsFunc(words, isPython):
		return pythonSource
	case slices.ContainsFunc(words, IsShell):
		return shellSource
	case len(words) > 0:
		return otherSource
	}
	return data
}

// IsShell reports whether a program is a shell of the family of sh.
func IsShell(program string) bool { return text.OneOf(filepath.Base(program), "sh bash dash zsh ksh") }

func isPython(program string) bool {
	version, ok := strings.CutPrefix(filepath.Base(program), "python")
	return ok && strings.Trim(version, "0123456789.t") == ""
}

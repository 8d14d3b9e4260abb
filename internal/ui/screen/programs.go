package screen

import (
	"cmp"
	"path/filepath"
	"slices"
	"strings"
)

// Programs names each program that the rows run, once and briefly: "train.py, ipykernel_launcher".
func Programs(rows []Row) string {
	var names []string
	for _, row := range rows {
		names = appendNew(names, cmp.Or(programOf(row.Command.Or("")), "an unknown program"))
	}
	return strings.Join(names, ", ")
}

// programOf returns a command's program, or for Python its script or module.
func programOf(command string) string {
	words := strings.Fields(command)
	if len(words) == 0 {
		return ""
	}
	program := filepath.Base(words[0])
	script := slices.IndexFunc(words[1:], func(word string) bool { return strings.HasSuffix(word, ".py") || word == "-m" })
	switch {
	case !strings.HasPrefix(strings.ToLower(program), "python") || script < 0:
		return program
	case words[1+script] == "-m" && 2+script < len(words):
		return words[2+script]
	}
	return filepath.Base(words[1+script])
}

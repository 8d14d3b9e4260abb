package onslurm

import (
	"strings"
	"unicode"

	"github.com/devtop/devtop/internal/job"
)

// taken holds sbatch's flags that would keep devtop from following the jobs, with what to do instead.
var taken = []struct{ long, short, instead string }{
	{"--array", "-a", "use --each or -f"},
	{"--dependency", "-d", "use --after"},
	{"--output", "-o", "devtop logs prints the output"},
	{"--error", "-e", "devtop logs prints the errors"},
	{"--wait", "-W", "use devtop wait"},
	{"--wrap", "", "put the command after --"},
	{"--clusters", "-M", "submit from that cluster's login node"},
	{"--chdir", "-D", "a job starts in the directory of its submission"},
	{"--test-only", "", "run sbatch itself"},
}

func isFlag(word, long, short string) bool {
	name, _, _ := strings.Cut(word, "=")
	const shortest = len("--out") // sbatch takes the start of a name for the whole
	return name == long || len(name) >= shortest && strings.HasPrefix(long, name) || short != "" && strings.HasPrefix(word, short)
}

// ParseFlags parts the values of --sbatch into words. Quotes keep spaces, and nothing is expanded.
func ParseFlags(typed []string) (words []string, err error) {
	var word []rune
	var quote rune
	for _, r := range strings.Join(typed, " ") + " " {
		switch {
		case quote == 0 && (r == '\'' || r == '"'):
			quote = r
		case r == quote:
			quote = 0
		case quote != 0 || !unicode.IsSpace(r):
			word = append(word, r)
		case len(word) > 0:
			words, word = append(words, string(word)), nil
		}
	}
	if quote != 0 {
		return nil, job.Invalidf("--sbatch has a %c that is not closed", quote)
	}
	for i, word := range words {
		// sbatch would take a word that is no flag's value for the script.
		if word == "--" || word[0] != '-' && (i == 0 || words[i-1][0] != '-' || strings.Contains(words[i-1], "=")) {
			return nil, job.Invalidf("--sbatch takes only flags, as in --sbatch '-p gpu --mem=32G', and %q is none", word)
		}
		for _, flag := range taken {
			if isFlag(word, flag.long, flag.short) {
				return nil, job.Invalidf("--sbatch cannot have %s: %s", flag.long, flag.instead)
			}
		}
	}
	return words, nil
}

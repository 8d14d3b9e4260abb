package sweep

import (
	"maps"
	"slices"
	"strings"

	"github.com/devtop/devtop/internal/format/text"
	"github.com/devtop/devtop/internal/job"
	"github.com/devtop/devtop/internal/job/store"
)

// ParseValues reads each KEY=VALUE of --set.
func ParseValues(typed []string) (map[string]string, error) {
	values := map[string]string{}
	for _, one := range typed {
		keys, err := parseKeys([]string{one})
		if err != nil || len(keys[0].values) != 1 || values[keys[0].name] != "" {
			return nil, job.Invalidf(`--set %q: give each key one value, as in --set lr=0.01, and write a comma in it as \,`, text.Clip(one, 80))
		}
		values[keys[0].name] = keys[0].values[0]
	}
	return values, nil
}

// Again returns a job's command as it would be with these values, and with the name that s has now.
func Again(s *store.Submission, c store.Command, values map[string]string) (_ store.Command, err error) {
	for _, key := range slices.Sorted(maps.Keys(values)) {
		if len(c.Params) == 0 || c.Pattern >= len(s.Patterns) {
			return c, job.Invalidf("it has no values of --each that --set could change: use devtop submit")
		} else if _, has := c.Params[key]; !has {
			return c, job.Invalidf("it has no key %s: try --set with one of %s", key, strings.Join(slices.Sorted(maps.Keys(c.Params)), ", "))
		}
	}
	if len(values) > 0 {
		params := maps.Clone(c.Params)
		maps.Copy(params, values)
		c.Script, c.Args = s.Patterns[c.Pattern].Script, s.Patterns[c.Pattern].Args
		if c, err = withValues(c, params); err != nil {
			return c, err
		}
	}
	if c.Name = fill(s.Name, c.Params, false); c.Name == s.Name {
		c.Name = ""
		return c, nil
	}
	return c, job.CheckName(c.Name)
}

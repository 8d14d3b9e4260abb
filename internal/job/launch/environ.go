package launch

import (
	"encoding/json"
	"maps"
	"strings"

	"github.com/devtop/devtop/internal/naming/mask"
)

// replacedVariable holds, as JSON, the masks that the user had set before a job's own replaced them.
const replacedVariable = "DEVTOP_REPLACED"

// PortVariable holds the port that devtop gave a job, and so tells it from one that the user chose.
const PortVariable = "DEVTOP_JOB_PORT"

func replaceable() []string { return append(mask.Variables(), mask.ContainerVariables()...) }

// environ adds a job's variables to env, in a way that [Outside] can undo.
func environ(env mask.Env, variables map[string]string) []string {
	all, replaced := mask.Env{}, mask.Env{}
	maps.Copy(all, env)
	maps.Copy(all, variables)
	delete(all, replacedVariable)
	before := Outside(env)
	for _, name := range replaceable() {
		if value, set := before[name]; set {
			replaced[name] = value
		}
	}
	if len(replaced) > 0 {
		encoded, _ := json.Marshal(replaced) // a map of strings cannot fail
		all[replacedVariable] = string(encoded)
	}
	return all.List()
}

// Outside returns env as it would be outside any job that devtop started: without that job's
// variables, and with the masks that its user had set.
func Outside(env mask.Env) mask.Env {
	outside := mask.Env{}
	for name, value := range env {
		perJob := strings.HasPrefix(name, "DEVTOP_JOB_") || strings.HasPrefix(name, "DEVTOP_DEVICE") || name == "DEVTOP_CLAIM" || name == replacedVariable
		isGivenPort := strings.HasSuffix(name, "MASTER_PORT") && value == env[PortVariable]
		if !perJob && !isGivenPort {
			outside[name] = value
		}
	}
	for name := range strings.SplitSeq(env[mask.ToldVariable], ",") {
		delete(outside, name)
	}
	if _, inJob := env["DEVTOP_DEVICES"]; inJob {
		for _, name := range replaceable() {
			delete(outside, name)
		}
		_ = json.Unmarshal([]byte(env[replacedVariable]), &outside) // absent if the user had set none
	}
	return outside
}

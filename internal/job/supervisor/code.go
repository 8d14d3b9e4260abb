package supervisor

import (
	"cmp"
	"fmt"
	"slices"

	"github.com/devtop/devtop/internal/job/code"
	"github.com/devtop/devtop/internal/job/store"
	"github.com/devtop/devtop/internal/job/sweep"
	"github.com/devtop/devtop/internal/naming/mask"
)

// prepareCode changes a process so that it runs the saved code, if it gets the run's environment.
func (a Attempt) prepareCode(jobs store.Store, process *sweep.Process, env mask.Env, say func(string)) (*code.Run, error) {
	saved := cmp.Or(a.Start.Code, a.Submission.Code)
	if saved == nil {
		return &code.Run{Env: env}, nil
	}
	if path, set := a.Variables["PYTHONPATH"]; set { // Slurm's copy of the environment would replace the job's
		env["PYTHONPATH"] = path
		delete(a.Variables, "PYTHONPATH")
	}
	command := code.Command{Args: process.Argv}
	if process.Input != "" {
		command = code.Command{Text: process.Input, Path: string(a.Submission.File.Path)}
	}
	run, err := jobs.Code().Prepare(code.Start{
		Name: store.RunName(a.ID, a.Number), Code: *saved, Directory: string(a.Submission.Directory), Command: command, Env: env,
		Earlier: func() (code.EarlierRuns, error) {
			if a.Number == 1 && a.Submission.After == nil && a.Command.Stage == 0 {
				return code.EarlierRuns{}, nil
			}
			return jobs.EarlierRuns(a.ID, a.Submission.After)
		},
	})
	if err != nil {
		return nil, fmt.Errorf("cannot give it the code that was submitted: %w", err)
	}
	if process.Input = run.Command.Text; process.Input == "" {
		process.Argv = run.Command.Args
	}
	for _, note := range run.Expected().Notes() {
		say(note)
	}
	return run, nil
}

// finishCode returns what the job was given, and ends its log with what that does not have yet.
func finishCode(run *code.Run, say func(string)) code.Outcome {
	said, outcome := run.Expected().Notes(), run.Finish()
	for _, note := range outcome.Notes() {
		if !slices.Contains(said, note) {
			say(note)
		}
	}
	return outcome
}

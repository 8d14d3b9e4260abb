package slurm

import "context"

// Control changes jobs through scontrol.
func (c Client) Control(ctx context.Context, words ...string) error {
	_, err := c.run(ctx, "scontrol", words...)
	return err
}

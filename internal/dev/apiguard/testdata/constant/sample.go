package sample

const StateFree = "idle"

type Lock struct {
	User string `json:"user"`
}

func (Lock) Release(force bool) {}

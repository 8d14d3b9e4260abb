package sample

const StateFree = "free"

type Lock struct {
	User string `json:"owner"`
}

func (Lock) Release(force bool) {}

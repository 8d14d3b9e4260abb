package sample

const StateFree = "free"

type Lock struct {
	User string `json:"user"`
}

func (Lock) Release(now bool) {}

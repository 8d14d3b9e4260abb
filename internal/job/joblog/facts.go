package joblog

import "time"

// count is a counter as one line gives it. A total of 0 is unknown.
type count struct {
	n, total float64
	seen     bool
}

// loopCount is a counter with a total that is not known to count epochs.
type loopCount struct {
	count
	bar      bool
	named    bool // as steps or batches
	outer    bool // its line names it before the epoch
	ofEpochs bool // its label says "epochs"
	nested   bool // it was drawn below another bar
	// elapsed and left are as a bar prints them, or 0.
	elapsed, left time.Duration
}

type pair struct {
	word
	value   float64
	decimal bool
	// heading is the word, such as "test", under which the pair stands in its line.
	heading string
}

// facts is what one line says.
type facts struct {
	pairs []pair
	epoch count
	// partEpoch is an epoch with a decimal point, which counts the epochs that are done.
	partEpoch count
	step      count // without a total
	round     count
	loop      loopCount
	// epochs and steps are settings for the length of the job.
	epochs, steps float64
	// aside says that the line's loop validates, downloads or the like.
	aside bool
	// known says that a pair is a well-known metric, and bare that the line has nothing but pairs.
	known, bare bool
}

func (f *facts) counts() bool {
	return f.epoch.seen || f.partEpoch.seen || f.step.seen || f.round.seen || f.loop.bar || f.loop.named
}

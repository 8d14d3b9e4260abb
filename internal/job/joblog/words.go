package joblog

import (
	"strings"
	"sync"
	"unicode"
)

// A sense is what a word means to the reader. A word such as "val_loss" has those of all its parts.
type sense uint32

const (
	lossWord    sense = 1 << iota
	lowerWord         // a metric of which less is better
	higherWord        // a metric of which more is better
	settingWord       // makes a setting of a metric's name: loss_weight
	bestWord          // a record so far, and not the latest value
	trainWord
	validationWord
	choreWord // work beside the job's own: a download
	noiseWord // a figure that is no result: a time, a rank
	alarmWord // may tell of a failure

	// These belong to whole words only.
	epochWord
	stepWord
	batchWord // counts within an epoch only
	roundWord // counts whole trainings: a fold
	progressWord
	doneWord
	unitWord
	fillerWord // is never part of a name
	linkWord   // stands for a colon: "loss is 0.3"
	literalWord
	wrapperWord // tensor(0.3)
	epochsSetting
	stepsSetting

	metricWord  = lossWord | lowerWord | higherWord
	counterWord = epochWord | stepWord | batchWord | roundWord
)

var partSenses = senses(map[sense]string{
	lossWord: "loss losses cost nll xent elbo objective 损失",
	lowerWord: "err error ppl perplexity mse rmse mae mape smape msle rmsle wer cer eer fid bpc bpb bpd lpips logloss mlogloss " +
		"merror epe mpjpe ade fde ece crossentropy",
	higherWord: "acc accuracy accu prec precision recall f1 fscore fmeasure auc auroc auprc aucpr ap map iou miou macc aacc dice dsc " +
		"bleu rouge rougel meteor cider psnr ssim reward rewards rew return returns score r2 mcc ndcg mrr hits top1 top5 em " +
		"pearson spearman spearmanr kappa sensitivity specificity jaccard 准确率",
	settingWord: "weight weights scale scaler coef coeff coefficient factor lambda alpha beta gamma threshold thresh thres thr " +
		"ratio margin smoothing type fn func freq interval every patience delta eps tol tolerance clip decay cfg config args use num target",
	bestWord:       "best min max lowest highest previous prev",
	trainWord:      "train training trn tr",
	validationWord: "val valid validation validating validate vali dev eval evaluation evaluating evaluate test testing tst sanity",
	choreWord: "download downloading downloaded load loading loaded preloading preload fetch fetching upload uploading uploaded " +
		"extract extracting unpacking tokenize tokenizing tokenizer tokenization scanning caching saving writing reading resolving " +
		"preparing preprocess preprocessing converting casting formatting packing truncating applying grouping filter filtering " +
		"shards split safetensors installing receiving capturing warmup indexing parsing",
	noiseWord: "time eta elapsed remaining duration took mem memory rank pid seed port py gpu cuda device size version line v",
	alarmWord: "error errors exception traceback fatal panic panicked killed fault aborted abort failed what oom memory found denied " +
		"such cancelled exits exitcode terminate timeout space quota bus lost cannot dumped interrupt",
})

var wordSenses = senses(map[sense]string{
	epochWord:    "epoch epochs ep epo epoch_num cur_epoch current_epoch train/epoch train_epoch",
	stepWord:     "step steps iter iters iteration iterations it itr global_step globalstep train_step update updates num_updates episode timestep timesteps train/global_step",
	batchWord:    "batch batches minibatch batch_idx batch_id",
	roundWord:    "fold trial run round stage phase",
	progressWord: "progress",
	doneWord:     "done complete completed",
	unitWord:     "s ms us sec secs second seconds min mins minute minutes h hours b kb mb gb kib mib gib bytes it/s s/it",
	fillerWord: "info debug warning warn root the a an and or with at to from for in on by than after before as has have got be are not " +
		"this that done finished complete completed ended saved new improved reached achieved now so far i x",
	linkWord:    "is was of",
	literalWord: "true false none null",
	wrapperWord: "tensor array np.float64 np.float32 tf.tensor devicearray",
})

// senses turns the lists round when a log is first read, which most runs of devtop never do.
func senses(lists map[sense]string) func() map[string]sense {
	return sync.OnceValue(func() map[string]sense {
		all := map[string]sense{}
		for s, list := range lists {
			for word := range strings.FieldsSeq(list) {
				all[word] |= s
			}
		}
		return all
	})
}

// word is a word of the log, as a name writes it.
type word struct {
	name  string
	sense sense
}

func (w word) is(s sense) bool { return w.sense&s != 0 }

// isMetric reports whether the name is that of a well-known metric.
func (w word) isMetric() bool { return w.is(metricWord) && !w.is(settingWord|noiseWord) }

func newWord(text string) word {
	w := word{name: strings.ReplaceAll(strings.ToLower(text), "-", "_")}
	parts := strings.FieldsFunc(w.name, func(r rune) bool { return !unicode.IsLetter(r) && !unicode.IsDigit(r) })
	for i, part := range parts {
		s := partSense(part)
		if part == "top" && i+1 < len(parts) && isDigit(parts[i+1][0]) {
			s = higherWord
		}
		if s&lossWord != 0 {
			w.sense &^= settingWord | noiseWord // v_loss and alpha_loss are losses; loss_alpha is not
		}
		w.sense |= s
	}
	if w.is(noiseWord) || strings.Contains(w.name, "time_cost") {
		w.sense &^= metricWord
	}
	w.sense |= wordSenses()[w.name] | lengthSetting(w.name)
	if strings.HasSuffix(text, "Error") || strings.HasSuffix(text, "Exception") || strings.HasSuffix(text, "Interrupt") {
		w.sense |= alarmWord
	}
	return w
}

// partSense also knows a part with a number after it (acc1), and two that are run together (valloss).
func partSense(part string) sense {
	if s, found := partSenses()[part]; found {
		return s
	}
	if s := partSenses()[strings.TrimRight(part, "0123456789")]; s != 0 {
		return s &^ (alarmWord | settingWord)
	}
	for _, end := range [...]string{"loss", "accuracy", "acc"} {
		if start, found := strings.CutSuffix(part, end); found && (end != "acc" || partSenses()[start] != 0) {
			return partSenses()[end] | partSenses()[start]&(trainWord|validationWord|bestWord)
		}
	}
	return 0
}

// lengthSetting tells whether a name, such as max_iters or trainer.num_epochs, sets the length of the job.
func lengthSetting(name string) sense {
	parts := strings.Split(strings.Trim(name[strings.LastIndexByte(name, '.')+1:], "_"), "_")
	var counted sense
	plural, whole := false, false
	for _, part := range parts {
		switch part {
		case "max", "total", "num", "n", "number", "nb", "nums":
			whole = true
		case "train", "training", "optimization", "of":
			whole = whole || len(parts) > 1 && parts[len(parts)-1] != "step" && parts[len(parts)-1] != "epoch"
		case "epochs", "nepochs", "nepoch", "maxepoch":
			counted, plural = epochsSetting, true
		case "epoch":
			counted = epochsSetting
		case "steps", "step", "iters", "iter", "iterations", "iteration", "update", "episodes":
			counted = stepsSetting
		default:
			return 0
		}
	}
	if whole || plural {
		return counted
	}
	return 0
}

// dictionary remembers words, since a log has few and repeats them.
type dictionary map[string]word

const dictionarySize = 4096

func (d dictionary) look(text []byte) word {
	if w, found := d[string(text)]; found {
		return w
	}
	if len(text) > 2*MaxNameBytes {
		return word{sense: fillerWord}
	}
	if len(d) == dictionarySize {
		clear(d)
	}
	key := string(text)
	w := newWord(key)
	d[key] = w
	return w
}

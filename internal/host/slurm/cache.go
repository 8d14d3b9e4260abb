package slurm

import (
	"cmp"
	"context"
	"crypto/rand"
	"encoding/json"
	"io"
	"os"
	"path/filepath"
	"strings"
	"sync"
	"syscall"
	"time"
)

const (
	cacheVersion = 1
	// firstAge is how old an answer may be for a process that has just started, and so may be about
	// to take a device. After that, answers last for AskInterval.
	firstAge = 2 * time.Second
	// answerTimeout is how long a silent controller may delay a command.
	answerTimeout = 3 * time.Second

	maxCacheFiles = 1000
	maxCacheBytes = 16 << 10
	cacheLifetime = time.Hour
)

// Dir is a directory that all users of the machine can write to, which need not exist yet.
type Dir interface {
	Path() string
	Ensure() error
}

// Answer is what the controller said last, as a cache file holds it.
type Answer[T any] struct {
	Version int `json:"v"`
	// Known is false until the controller has answered once.
	Known bool `json:"known"`
	Value T    `json:"value"`
	// Failure says why Value may be old.
	Failure string `json:"failure,omitempty"`

	asked time.Time // the file's mtime
}

func (a Answer[T]) newerThan(age time.Duration) bool {
	if a.Failure != "" { // or each command would wait for a controller that is down
		age = AskInterval
	}
	return time.Since(a.asked).Abs() < age
}

type question[T any] struct {
	dir  Dir
	name string
	// shared says that another user's answer will do.
	shared bool
	ask    func(context.Context) (T, error)
}

// entry is one question's answer in memory.
type entry[T any] struct {
	mu      sync.Mutex
	answer  Answer[T]
	renewed chan struct{} // nil unless it is being renewed
}

func (e *entry[T]) get(q question[T], wait bool) Answer[T] {
	e.mu.Lock()
	defer e.mu.Unlock()
	if e.renewed == nil && !e.answer.newerThan(AskInterval) {
		e.renewed = make(chan struct{})
		go func(old Answer[T]) {
			answer := q.renew(old)
			e.mu.Lock()
			defer e.mu.Unlock()
			close(e.renewed)
			e.answer, e.renewed = answer, nil
		}(e.answer)
	}
	if renewed := e.renewed; renewed != nil && wait {
		e.mu.Unlock()
		<-renewed
		e.mu.Lock()
	}
	return e.answer
}

// renew takes the answer from the cache if that is new enough, and else asks.
func (q question[T]) renew(old Answer[T]) Answer[T] {
	age := AskInterval
	if old.asked.IsZero() {
		age = firstAge
	}
	answer, own := q.read()
	if answer.newerThan(age) {
		return answer
	}
	if !answer.Known {
		answer = old
	}
	ctx, cancel := context.WithTimeoutCause(context.Background(), answerTimeout, ErrSilent)
	defer cancel()
	if value, err := q.ask(ctx); err != nil {
		answer.Failure = err.Error()
	} else {
		answer = Answer[T]{Known: true, Value: value}
	}
	answer.Version, answer.asked = cacheVersion, time.Now()
	_ = q.write(answer, own) // without a cache, each process asks for itself
	return answer
}

// read returns the newest answer in the directory, and the user's own file for it, if there is one.
func (q question[T]) read() (newest Answer[T], own string) {
	dir, err := os.OpenFile(q.dir.Path(), os.O_RDONLY|syscall.O_DIRECTORY|syscall.O_NOFOLLOW, 0)
	if err != nil {
		return newest, ""
	}
	defer dir.Close()
	files, _ := dir.Readdir(maxCacheFiles) // an empty directory is an error here
	for _, file := range files {
		path, age := filepath.Join(q.dir.Path(), file.Name()), time.Since(file.ModTime())
		isOwn := int(file.Sys().(*syscall.Stat_t).Uid) == os.Geteuid()
		if age.Abs() > cacheLifetime {
			_ = os.Remove(path) // left to its owner or root otherwise
			continue
		}
		if !strings.HasPrefix(file.Name(), q.name+".") || !file.Mode().IsRegular() || age < -time.Second || !isOwn && !q.shared {
			continue
		}
		if isOwn {
			own = path
		}
		if file.ModTime().After(newest.asked) {
			if answer, ok := readAnswer[T](path); ok {
				newest, newest.asked = answer, file.ModTime()
			}
		}
	}
	return newest, own
}

func readAnswer[T any](path string) (answer Answer[T], ok bool) {
	file, err := os.OpenFile(path, os.O_RDONLY|syscall.O_NOFOLLOW|syscall.O_NONBLOCK, 0)
	if err != nil {
		return answer, false
	}
	defer file.Close()
	err = json.NewDecoder(io.LimitReader(file, maxCacheBytes)).Decode(&answer)
	return answer, err == nil && answer.Version == cacheVersion
}

func (q question[T]) write(answer Answer[T], own string) error {
	if err := q.dir.Ensure(); err != nil {
		return err
	}
	file, err := os.CreateTemp(q.dir.Path(), "*.tmp")
	if err != nil {
		return err
	}
	defer os.Remove(file.Name())
	if err := cmp.Or(json.NewEncoder(file).Encode(answer), file.Chmod(0o444), file.Close()); err != nil {
		return err
	}
	return os.Rename(file.Name(), cmp.Or(own, filepath.Join(q.dir.Path(), q.name+"."+rand.Text())))
}

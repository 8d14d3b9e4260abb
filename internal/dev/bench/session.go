//go:build linux && cgo

package main

import (
	"bytes"
	"cmp"
	"fmt"
	"math"
	"math/rand/v2"
	"os"
	"os/exec"
	"slices"
	"sync/atomic"
	"time"

	"github.com/charmbracelet/x/ansi"

	"github.com/devtop/devtop/internal/dev/testrig"
)

const (
	columns, rows = 160, 50
	// gpuName shows that a frame has the GPUs in it.
	gpuName    = "H100"
	startLimit = 20 * time.Second
	warmUp     = 3 * time.Second
	keyTimeout = 2 * time.Second
)

// replies are what a dark xterm says to the queries that a program may wait for.
var replies = map[string]string{
	"\x1b[c": "\x1b[?62;22c", "\x1b[6n": "\x1b[1;1R", "\x1b]11;?": "\x1b]11;rgb:0000/0000/0000\x1b\\",
}

// session is a monitor running in a terminal. The terminal draws nothing, so that it costs no time.
type session struct {
	program
	cmd        *exec.Cmd
	master     *os.File
	firstFrame time.Duration
	// opening is how long the page of its program's key took to show.
	opening time.Duration
	written atomic.Int64
	output  chan time.Time // when output first came since this was last read
}

// watch starts a monitor and waits for its first frame with the GPUs.
func (l *lab) watch(p program, env []string) (*session, error) {
	master, slave, err := testrig.OpenPty(columns, rows)
	if err != nil {
		return nil, err
	}
	defer slave.Close()
	s := &session{program: p, cmd: l.command(env, p.path, p.watch...), master: master, output: make(chan time.Time, 1)}
	started := time.Now()
	if err := testrig.StartOnPty(s.cmd, slave); err != nil {
		master.Close()
		return nil, err
	}
	if err := s.await(gpuName, cmp.Or(p.sign, gpuName)); err != nil {
		s.close()
		return nil, err
	}
	s.firstFrame = time.Since(started)
	if p.opens != "" {
		s.press(p.opens)
		if err := s.await(p.opened); err != nil {
			s.close()
			return nil, err
		}
		s.opening = time.Since(started) - s.firstFrame
	}
	go s.drain()
	return s, nil
}

// await reads until one of the signs has been printed.
func (s *session) await(signs ...string) error {
	if err := s.master.SetReadDeadline(time.Now().Add(startLimit)); err != nil {
		return err
	}
	var seen []byte
	shown := func(sign string) bool { return bytes.Contains(seen, []byte(sign)) }
	for buffer := make([]byte, 64<<10); !slices.ContainsFunc(signs, shown); {
		n, err := s.master.Read(buffer)
		if err != nil {
			return fmt.Errorf("%s did not show %s (%w): %.300q", s.name, signs[0], err, ansi.Strip(string(seen)))
		}
		seen = append(seen, buffer[:n]...)
		for query, reply := range replies {
			if bytes.Contains(buffer[:n], []byte(query)) {
				s.press(reply)
			}
		}
	}
	return s.master.SetReadDeadline(time.Time{})
}

func (s *session) drain() {
	for buffer := make([]byte, 64<<10); ; {
		n, err := s.master.Read(buffer)
		if err != nil {
			return
		}
		s.written.Add(int64(n))
		select {
		case s.output <- time.Now():
		default:
		}
	}
}

// press ignores a closed terminal, which then shows as a missing answer.
func (s *session) press(keys string) { _, _ = s.master.WriteString(keys) }

func (s *session) close() {
	kill(s.cmd)
	s.master.Close()
}

// keyLatency times the next output after each press. A press that gets none is infinite, and the last.
func (s *session) keyLatency(presses int) (latency figure) {
	s.press(s.down) // off the top, so that every press moves the cursor
	for i := range presses {
		time.Sleep(150*time.Millisecond + rand.N(250*time.Millisecond)) // uneven, so as not to lock on to a frame timer
		select {
		case <-s.output:
		default:
		}
		pressed := time.Now()
		s.press([]string{s.down, s.up}[i%2])
		select {
		case answered := <-s.output:
			latency.add(milliseconds(max(answered.Sub(pressed), 0)))
		case <-time.After(keyTimeout):
			latency.add(math.Inf(1))
			return latency
		}
	}
	return latency
}

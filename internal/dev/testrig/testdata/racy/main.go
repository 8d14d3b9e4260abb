// Command racy has a data race.
package main

import "sync"

var count int

func main() {
	var group sync.WaitGroup
	group.Go(func() { count++ })
	count++
	group.Wait()
}

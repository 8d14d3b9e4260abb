// Package apiguard tests that a program written against the last release keeps working, by
// comparing the compiler's export data of then and now.
//
//	go test ./internal/dev/apiguard -update    # accept new exported names
package apiguard

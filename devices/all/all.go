// Package all registers every back end. Import it for that effect:
//
//	import _ "github.com/devtop/devtop/devices/all"
package all

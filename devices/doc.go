// Package devices finds, watches, chooses and locks compute devices.
package devices

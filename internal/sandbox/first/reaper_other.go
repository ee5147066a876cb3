//go:build !linux

package first

// becomeSubreaper does nothing here, where orphans always go to init.
func becomeSubreaper() {}

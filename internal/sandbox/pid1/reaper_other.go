//go:build !linux

package pid1

// becomeSubreaper does nothing here, where orphans always go to init.
func becomeSubreaper() {}

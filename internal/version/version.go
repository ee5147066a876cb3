// Package version tells which build is running.
package version

import "runtime/debug"

// String returns the module version that the go command stamped into the
// binary, or "devel" when it stamped none.
func String() string {
	info, ok := debug.ReadBuildInfo()
	if !ok || info.Main.Version == "" || info.Main.Version == "(devel)" {
		return "devel"
	}
	return info.Main.Version
}

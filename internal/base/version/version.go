// Package version tells which build is running.
package version

import "runtime/debug"

// release is set by deploy/release, to the version in the archive's name.
var release string

// String returns the version that a release or the go command stamped into the
// binary, or "devel" when neither did.
func String() string {
	if release != "" {
		return release
	}
	info, ok := debug.ReadBuildInfo()
	if !ok || info.Main.Version == "" || info.Main.Version == "(devel)" {
		return "devel"
	}
	return info.Main.Version
}

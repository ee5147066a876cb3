package local

import (
	"cmp"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/gitshelf/gitshelf/internal/sandbox/plan"
	"github.com/gitshelf/gitshelf/workspace/internal/host"
)

var (
	// systemFolders are read-only in a confined sandbox, where the host has them.
	systemFolders = []string{"/usr", "/etc", "/opt", "/sys", "/nix/store", "/bin", "/sbin", "/lib", "/lib32", "/lib64", "/libx32"}
	// ownFolders start empty.
	ownFolders = []string{"/tmp", "/var/tmp", "/run"}
	// engineSockets give whoever reaches them the whole machine.
	engineSockets = []string{"/run/docker.sock", "/run/containerd", "/run/podman"}
	// kernelSettings are writable by root even with no capability, and bubblewrap covers only others.
	kernelSettings = []string{"/proc/sys", "/proc/acpi", "/proc/scsi", "/proc/fs", "/proc/asound"}
)

const resolverFile = "/etc/resolv.conf"

// mount is one step in making a sandbox's file system.
type mount struct {
	// option is bubblewrap's, and source is "" for one that takes none.
	option, source, target string
}

// view is what a confined sandbox sees of the host's files.
type view []mount

// systemView has the system's folders and the exposed ones, without what is private in them.
func systemView(confinement plan.Confinement) view {
	v := view{{"--proc", "", "/proc"}, {"--dev", "", "/dev"}, {"--symlink", "../run", "/var/run"}}
	for _, folder := range ownFolders {
		v = append(v, mount{"--tmpfs", "", folder})
	}
	for _, folder := range systemFolders {
		if link, err := os.Readlink(folder); err == nil {
			v = append(v, mount{"--symlink", link, folder})
		}
		v.show(folder)
	}
	v.show(resolverFile) // It is often a link into /run.
	for _, path := range confinement.Exposed {
		v.show(path)
	}
	if home, err := os.UserHomeDir(); err == nil && !holdsSystem(home) {
		v.hide(home)
		// Only what is exposed of the home folder itself shows again.
		for _, path := range confinement.Exposed {
			v.show(path)
		}
	}
	for _, path := range slices.Concat(confinement.Private, userSockets(), engineSockets, restrictedIn("/etc")) {
		v.hide(path)
	}
	if os.Geteuid() == 0 {
		for _, folder := range kernelSettings {
			v = append(v, mount{"--ro-bind-try", folder, folder})
		}
	}
	return v
}

// add gives a sandbox its own folders.
func (v *view) add(m host.Mounts) {
	for _, path := range m.Writable() {
		*v = append(*v, mount{"--bind", path, path})
	}
	for _, path := range m.ReadOnly() {
		*v = append(*v, mount{"--ro-bind", path, path})
	}
}

// show makes a path readable, and the place that it links to. One that is absent is left out.
func (v *view) show(path string) {
	resolved, err := filepath.EvalSymlinks(path)
	if err != nil {
		return
	}
	for _, target := range []string{resolved, path} {
		if !v.shows(target) {
			*v = append(*v, mount{"--ro-bind", resolved, target})
		}
	}
}

// shows reports whether the innermost mount over a path brings it from the host.
func (v view) shows(path string) bool {
	var innermost mount
	for _, m := range v {
		if plan.IsWithin(path, m.target) && len(m.target) >= len(innermost.target) {
			innermost = m
		}
	}
	return innermost.source != ""
}

// holdsSystem is true of a home folder such as / or /usr/sbin, which some service accounts have.
func holdsSystem(home string) bool {
	home = filepath.Clean(home)
	return slices.ContainsFunc([]string{"/usr/bin", "/usr/sbin", "/bin", "/sbin"}, func(folder string) bool { return plan.IsWithin(folder, home) })
}

// hide covers a path of the host wherever a mount shows it.
func (v *view) hide(path string) {
	resolved, err := filepath.EvalSymlinks(path)
	if err != nil {
		return
	}
	info, err := os.Stat(resolved)
	if err != nil {
		return
	}
	for _, m := range *v {
		if m.option != "--ro-bind" || !plan.IsWithin(resolved, m.source) {
			continue
		}
		switch target := m.target + strings.TrimPrefix(resolved, m.source); {
		case !v.shows(target):
		case info.IsDir():
			*v = append(*v, mount{"--tmpfs", "", target})
		default:
			*v = append(*v, mount{"--ro-bind", os.DevNull, target})
		}
	}
}

// userSockets are the user's SSH agent and Docker engine.
func userSockets() []string {
	docker, _ := strings.CutPrefix(os.Getenv("DOCKER_HOST"), "unix://")
	sockets := []string{os.Getenv("SSH_AUTH_SOCK"), docker}
	return slices.DeleteFunc(sockets, func(path string) bool { return !filepath.IsAbs(path) })
}

// restrictedIn lists what only some users may read. A sandbox has its user's access, which may be root's.
func restrictedIn(folder string) (paths []string) {
	const othersRead, othersEnter = 0o004, 0o001
	_ = filepath.WalkDir(folder, func(path string, entry fs.DirEntry, err error) error {
		if err != nil || entry.Type() == fs.ModeSymlink {
			return nil // What this user cannot list, the sandbox cannot either.
		}
		info, err := entry.Info()
		switch {
		case err != nil:
		case entry.IsDir() && info.Mode()&othersEnter == 0:
			paths = append(paths, path)
			return fs.SkipDir
		case !entry.IsDir() && info.Mode()&othersRead == 0:
			paths = append(paths, path)
		}
		return nil
	})
	return paths
}

// args mounts each folder before what lies in it. Of two on one path, the later wins.
func (v view) args() (args []string) {
	ordered := slices.Clone(v)
	slices.SortStableFunc(ordered, func(a, b mount) int { return cmp.Compare(len(a.target), len(b.target)) })
	for _, m := range ordered {
		args = append(args, m.option)
		if m.source != "" {
			args = append(args, m.source)
		}
		args = append(args, m.target)
	}
	return append(args, "--remount-ro", "/")
}

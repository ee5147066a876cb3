package login

import (
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"slices"
	"strings"
	"syscall"
)

// browser is a program with its arguments, or nil when there is none.
type browser []string

// findBrowser follows $BROWSER, a list of commands in which %s stands for the
// address, and without it asks the desktop.
func findBrowser() browser {
	candidates := filepath.SplitList(os.Getenv("BROWSER"))
	if len(candidates) == 0 {
		candidates = desktopOpeners()
	}
	for _, candidate := range candidates {
		// The whole of it comes first, since a program's path may hold spaces.
		for _, words := range [][]string{{candidate}, strings.Fields(candidate)} {
			if len(words) > 0 && isProgram(words[0]) {
				return words
			}
		}
	}
	return nil
}

func isProgram(name string) bool {
	_, err := exec.LookPath(name)
	return err == nil
}

func desktopOpeners() []string {
	switch {
	case os.Getenv("SSH_CONNECTION") != "":
		return nil // the person is not at this machine's screen
	case runtime.GOOS == "darwin":
		return []string{"open"}
	case os.Getenv("WSL_DISTRO_NAME") != "":
		return []string{"wslview"}
	case os.Getenv("DISPLAY") != "" || os.Getenv("WAYLAND_DISPLAY") != "":
		return []string{"xdg-open", "x-www-browser"}
	}
	return nil
}

// open shows page without waiting, since the program may be the browser itself.
// The channel gets its failure, if it fails.
func (b browser) open(page string) <-chan error {
	if b == nil {
		return nil
	}
	args := slices.Clone(b[1:])
	if i := slices.IndexFunc(args, func(arg string) bool { return strings.Contains(arg, "%s") }); i >= 0 {
		args[i] = strings.Replace(args[i], "%s", page, 1)
	} else {
		args = append(args, page)
	}
	cmd := exec.Command(b[0], args...)
	// Interrupting the login must not close the person's browser.
	cmd.SysProcAttr = &syscall.SysProcAttr{Setpgid: true}
	failed := make(chan error, 1)
	go func() {
		if err := cmd.Run(); err != nil {
			failed <- err
		}
	}()
	return failed
}

package login

import (
	"fmt"
	"io"
	"os"
	"strings"
	"testing"

	"golang.org/x/sys/unix"
)

// openTerminal returns the two ends of a new pseudo-terminal.
func openTerminal(t *testing.T) (keyboard, terminal *os.File) {
	check := func(err error) {
		if err != nil {
			t.Fatal(err)
		}
	}
	keyboard, err := os.OpenFile("/dev/ptmx", os.O_RDWR|unix.O_NOCTTY, 0)
	check(err)
	t.Cleanup(func() { _ = keyboard.Close() })
	check(unix.IoctlSetPointerInt(int(keyboard.Fd()), unix.TIOCSPTLCK, 0))
	number, err := unix.IoctlGetInt(int(keyboard.Fd()), unix.TIOCGPTN)
	check(err)
	terminal, err = os.OpenFile(fmt.Sprint("/dev/pts/", number), os.O_RDWR|unix.O_NOCTTY, 0)
	check(err)
	return keyboard, terminal
}

func TestReadPasted_takesALongTokenWithoutEcho(t *testing.T) {
	keyboard, terminal := openTerminal(t)
	want := strings.Repeat("Z", 10_000)
	screen := make(chan string)
	go func() {
		_, _ = keyboard.Read(make([]byte, 1)) // the prompt has begun
		fmt.Fprint(keyboard, want+"!\x7f\r")
		shown, _ := io.ReadAll(keyboard)
		screen <- string(shown)
	}()
	got, err := ReadPasted(t.Context(), terminal, terminal)
	if err != nil || got != want {
		t.Errorf("read %d bytes, %v", len(got), err)
	}
	if state, err := unix.IoctlGetTermios(int(terminal.Fd()), unix.TCGETS); err != nil || state.Lflag&unix.ECHO == 0 {
		t.Errorf("echo was not restored: %v", err)
	}
	_ = terminal.Close()
	if shown := <-screen; strings.Contains(shown, "Z") {
		t.Errorf("the screen shows %.80q", shown)
	}
}

package socketpath

import (
	"io/fs"
	"net"
	"os"
	"path/filepath"
	"strings"
	"testing"
)

func TestShorten_reachesALongPath(t *testing.T) {
	for name, shorten := range map[string]func(string, func(string) error) error{"this system's way": Shorten, "by a link": byLink} {
		t.Run(name, func(t *testing.T) {
			socket := filepath.Join(t.TempDir(), strings.Repeat("d", longest), "a.sock")
			if err := os.Mkdir(filepath.Dir(socket), 0o700); err != nil {
				t.Fatal(err)
			}
			err := shorten(socket, func(short string) error {
				listener, err := net.ListenUnix("unix", &net.UnixAddr{Name: short, Net: "unix"})
				if err != nil {
					return err
				}
				listener.SetUnlinkOnClose(false)
				return listener.Close()
			})
			if info, statErr := os.Stat(socket); err != nil || statErr != nil || info.Mode().Type() != fs.ModeSocket {
				t.Errorf("listening gave %v, and the path has %v (%v)", err, info, statErr)
			}
		})
	}
}

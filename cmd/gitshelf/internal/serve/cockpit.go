package serve

import (
	"context"
	"fmt"
	"io"
	"log/slog"
	"net"
	"os"

	"golang.org/x/term"

	"github.com/gitshelf/gitshelf/gitserver"
)

// mayShowSecret is false where stdout is likely a log that others read, and
// from which they could reach the server.
func mayShowSecret(s *settings, socket *endpoint, stdout io.Writer) bool {
	if file, ok := stdout.(*os.File); ok && term.IsTerminal(int(file.Fd())) {
		return true
	}
	// A proxy on this host needs no --behind-proxy, but does need --public-url.
	return !s.behindProxy && s.server.PublicURL == "" && socket.listener.Addr().(*net.TCPAddr).IP.IsLoopback()
}

// inviteToCockpit gives the admin a link, or else the command that prints one.
func (w welcome) inviteToCockpit(ctx context.Context, server *gitserver.Server, withLink bool, log *slog.Logger) string {
	if withLink {
		link, err := server.CreateCockpitLink(ctx)
		if err == nil {
			return fmt.Sprintf("The cockpit is at %s\nThat link works once, for 10 minutes. For another: %s\n", link.URL, w.cli("cockpit"))
		}
		log.Warn("cannot make a link to the cockpit", "error", err)
	}
	return fmt.Sprintf("For a link to the cockpit: %s\n", w.cli("cockpit"))
}

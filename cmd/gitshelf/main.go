// Command gitshelf is the git server and its command line.
package main

import (
	"os"

	"github.com/gitshelf/gitshelf/cmd/gitshelf/internal/cli"
)

func main() {
	os.Exit(cli.Main())
}

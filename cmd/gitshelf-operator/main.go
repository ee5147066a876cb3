// Command gitshelf-operator runs gitshelf's sandboxes on Kubernetes.
package main

import (
	"os"

	"github.com/gitshelf/gitshelf/operator"
)

func main() { os.Exit(operator.Main()) }

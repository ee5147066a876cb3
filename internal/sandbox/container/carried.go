package container

import (
	"fmt"
	"os"
	"strings"
)

// CarriedPrefix goes before the name of a variable that reaches a container through
// the environment of the engine's client, which must not take it for one of its own.
const CarriedPrefix = "GITSHELF_CARRIED_"

// RestoreCarried gives those variables their own names back.
func RestoreCarried() error {
	for _, pair := range os.Environ() {
		carried, value, _ := strings.Cut(pair, "=")
		name, ok := strings.CutPrefix(carried, CarriedPrefix)
		if !ok {
			continue
		}
		if err := os.Setenv(name, value); err != nil {
			return fmt.Errorf("set the variable %q: %w", name, err)
		}
		if err := os.Unsetenv(carried); err != nil {
			return err
		}
	}
	return nil
}

package serve

import "github.com/spf13/pflag"

func (s *settings) oidcFlags(*pflag.FlagSet) {}

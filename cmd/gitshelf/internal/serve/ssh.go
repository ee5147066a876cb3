package serve

import "github.com/spf13/pflag"

type sshSettings struct{}

func (s *settings) sshFlags(*pflag.FlagSet) {}

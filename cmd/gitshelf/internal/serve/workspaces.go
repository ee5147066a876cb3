package serve

import "github.com/spf13/pflag"

type workspaceSettings struct{}

func (s *settings) workspaceFlags(*pflag.FlagSet) {}

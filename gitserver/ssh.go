package gitserver

type sshTransport struct{}

func (s *Server) prepareSSH(transportParts) error { return nil }

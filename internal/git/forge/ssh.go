package forge

import (
	"bytes"
	"errors"
	"net"
	"strings"

	"golang.org/x/crypto/ssh"
	"golang.org/x/crypto/ssh/agent"
)

// sshOptions leave ssh nothing of the user's: no config, key, agent or host.
var sshOptions = []string{
	"BatchMode=yes", "PreferredAuthentications=publickey", "IdentityFile=none",
	"StrictHostKeyChecking=yes", "GlobalKnownHostsFile=/dev/null", "UpdateHostKeys=no", "CheckHostIP=no",
	"ConnectTimeout=30", "LogLevel=ERROR",
}

const knownHostsFix = "put the host's key, as ssh-keyscan prints it, in the known_hosts of the credential's Secret, once you have checked its fingerprint"

// offerKey plays an ssh agent that holds the one key.
func (a *access) offerKey(c Credential) error {
	keys, err := keyring(c)
	if err != nil {
		return err
	}
	if len(bytes.TrimSpace(c.KnownHosts)) == 0 {
		return &Error{Message: "the credential has no known_hosts, so the host's key cannot be checked", Fix: knownHostsFix}
	}
	knownHosts, err := a.write("known_hosts", c.KnownHosts)
	if err != nil {
		return err
	}
	socket, err := a.serve("agent", func(conn net.Conn) { _ = agent.ServeAgent(keys, conn) })
	command := "ssh -F /dev/null -o IdentityAgent=" + socket + " -o UserKnownHostsFile=" + knownHosts + " -o " + strings.Join(sshOptions, " -o ")
	a.env = append(a.env, "GIT_SSH_COMMAND="+command, "GIT_SSH_VARIANT=ssh")
	return err
}

func keyring(c Credential) (agent.Agent, error) {
	if len(c.Identity) == 0 {
		return nil, &Error{Message: "an SSH URL needs a key, and the credential has none", Fix: "give the credential entry an sshKey, or use the repository's https URL", Denied: true}
	}
	key, err := ssh.ParseRawPrivateKey(c.Identity)
	if _, locked := errors.AsType[*ssh.PassphraseMissingError](err); locked && c.Password != "" {
		key, err = ssh.ParseRawPrivateKeyWithPassphrase(c.Identity, []byte(c.Password))
	}
	keys := agent.NewKeyring()
	if err == nil {
		err = keys.Add(agent.AddedKey{PrivateKey: key})
	}
	if err != nil {
		return nil, &Error{Message: "read the SSH key: " + err.Error(), Fix: "put a private key in the Secret's identity, and its passphrase, if any, in password", Denied: true}
	}
	return keys, nil
}

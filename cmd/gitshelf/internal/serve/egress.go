package serve

import (
	"fmt"
	"net/netip"
	"strings"
)

// ranges is a flag of address ranges, which may be repeated or joined by commas.
type ranges []netip.Prefix

func (r *ranges) Set(text string) error {
	for part := range strings.SplitSeq(text, ",") {
		part = strings.TrimSpace(part)
		prefix, err := netip.ParsePrefix(part)
		if addr, addrErr := netip.ParseAddr(part); addrErr == nil {
			prefix, err = addr.Unmap().Prefix(addr.Unmap().BitLen())
		}
		if err != nil {
			return fmt.Errorf("%q is no address range; give one such as 10.0.0.0/8 or 127.0.0.1/32, not a host name", part)
		}
		*r = append(*r, prefix.Masked())
	}
	return nil
}

func (r *ranges) String() string {
	parts := make([]string, len(*r))
	for i, prefix := range *r {
		parts[i] = prefix.String()
	}
	return strings.Join(parts, ",")
}

func (*ranges) Type() string { return "CIDR" }

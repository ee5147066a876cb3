package trust

import "crypto/x509"

// Pool is nil when the roots are only the system's.
func (r Roots) Pool() *x509.CertPool { return r.all }

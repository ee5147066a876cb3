package wire

import (
	"strings"

	"github.com/gitshelf/gitshelf"
)

// OperatorPrefix starts an OperatorCredential.
const OperatorPrefix = "gsn_"

// OperatorCredential is the secret with which the operator acts for one namespace: its own
// ServiceAccount token, and for whom it asks.
func OperatorCredential(namespace gitshelf.Namespace, token string) string {
	return OperatorPrefix + namespace.Org + "/" + namespace.Name + "/" + token
}

// SplitOperatorCredential undoes OperatorCredential.
func SplitOperatorCredential(secret string) (namespace gitshelf.Namespace, token string) {
	namespace.Org, token, _ = strings.Cut(strings.TrimPrefix(secret, OperatorPrefix), "/")
	namespace.Name, token, _ = strings.Cut(token, "/")
	return namespace, token
}

// NamespaceList has those that may act for an organisation.
type NamespaceList struct {
	Namespaces []gitshelf.Namespace `json:"namespaces"`
}

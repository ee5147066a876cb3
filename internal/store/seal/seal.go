// Package seal encrypts the secrets that the server stores, under its master key.
//
// A sealed value is a version byte, 8 bytes that identify the key, and the
// AES-256-GCM nonce, ciphertext and tag. The first two and the caller's purpose
// are authenticated, so a value cannot be moved from one use to another.
package seal

import (
	"bytes"
	"crypto/aes"
	"crypto/cipher"
	"crypto/hkdf"
	"crypto/rand"
	"crypto/sha256"
	"encoding/base64"
	"errors"
	"fmt"
	"slices"
	"strings"
)

const (
	keySize         = 32
	fingerprintSize = 8
	formatVersion   = 1

	keyFix = "GITSHELF_MASTER_KEY or master.key must hold 32 bytes in base64, as `openssl rand -base64 32` prints"
)

var (
	// ErrWrongKey means that the value was sealed under another master key.
	ErrWrongKey = errors.New("the master key is not the one that sealed this data: " +
		"set GITSHELF_MASTER_KEY to the original key, or restore master.key in the data folder; " +
		"to change keys, also set GITSHELF_OLD_MASTER_KEY to the original")
	// ErrDamaged means that the value was altered, or sealed for another purpose.
	ErrDamaged = errors.New("the sealed data is damaged: restore it from a backup")
)

// Sealer seals and opens values. It is safe for concurrent use.
type Sealer struct {
	aead   cipher.AEAD
	header []byte
	// old, unless nil, opens what an earlier key sealed.
	old *Sealer
}

// New returns a Sealer for a master key of 32 bytes.
func New(key []byte) (*Sealer, error) {
	if err := checkSize(key); err != nil {
		return nil, err
	}
	// The fingerprint is stored in the clear, so it and the cipher's key are
	// derived apart.
	derived, err := hkdf.Key(sha256.New, key, nil, "gitshelf seal 1", keySize+fingerprintSize)
	if err != nil {
		return nil, fmt.Errorf("derive the sealing key: %w", err)
	}
	block, err := aes.NewCipher(derived[:keySize])
	if err != nil {
		return nil, fmt.Errorf("make the sealing cipher: %w", err)
	}
	aead, err := cipher.NewGCMWithRandomNonce(block)
	if err != nil {
		return nil, fmt.Errorf("make the sealing cipher: %w", err)
	}
	return &Sealer{aead: aead, header: append([]byte{formatVersion}, derived[keySize:]...)}, nil
}

// WithOld returns a Sealer that seals as s does, and opens what either sealed.
func (s *Sealer) WithOld(old *Sealer) *Sealer {
	return &Sealer{aead: s.aead, header: s.header, old: old}
}

// Sealed reports whether the value is sealed under the present key.
func (s *Sealer) Sealed(value []byte) bool { return bytes.HasPrefix(value, s.header) }

// Reseal returns the value sealed under the present key, or nil if it already is.
func (s *Sealer) Reseal(purpose string, sealed []byte) ([]byte, error) {
	if s.Sealed(sealed) {
		return nil, nil
	}
	plain, err := s.Open(purpose, sealed)
	if err != nil {
		return nil, fmt.Errorf("open the %s: %w", purpose, err)
	}
	return s.Seal(purpose, plain), nil
}

// Seal encrypts plain. Only Open with the same purpose gives it back.
func (s *Sealer) Seal(purpose string, plain []byte) []byte {
	return s.aead.Seal(slices.Clone(s.header), nil, plain, s.binding(purpose))
}

// Open decrypts what Seal returned.
func (s *Sealer) Open(purpose string, sealed []byte) ([]byte, error) {
	switch {
	case len(sealed) > 0 && sealed[0] > formatVersion:
		return nil, fmt.Errorf("the sealed data has format %d, which this release cannot read: upgrade gitshelf", sealed[0])
	case len(sealed) < len(s.header) || sealed[0] != formatVersion:
		return nil, ErrDamaged
	case !bytes.HasPrefix(sealed, s.header) && s.old != nil:
		return s.old.Open(purpose, sealed)
	case !bytes.HasPrefix(sealed, s.header):
		return nil, ErrWrongKey
	}
	plain, err := s.aead.Open(nil, nil, sealed[len(s.header):], s.binding(purpose))
	if err != nil {
		return nil, ErrDamaged
	}
	return plain, nil
}

func (s *Sealer) binding(purpose string) []byte {
	return slices.Concat(s.header, []byte(purpose))
}

// ParseKey decodes a master key from base64, ignoring white space around it.
func ParseKey(text string) ([]byte, error) {
	key, err := base64.RawStdEncoding.DecodeString(strings.TrimRight(strings.TrimSpace(text), "="))
	if err != nil {
		return nil, errors.New("the master key is not base64: " + keyFix)
	}
	if err := checkSize(key); err != nil {
		return nil, err
	}
	return key, nil
}

// NewKeyText returns a random master key in the form that ParseKey reads.
func NewKeyText() string {
	key := make([]byte, keySize)
	rand.Read(key)
	return base64.StdEncoding.EncodeToString(key)
}

func checkSize(key []byte) error {
	if len(key) != keySize {
		return fmt.Errorf("the master key has %d bytes: %s", len(key), keyFix)
	}
	return nil
}

package lfspointer

import (
	"strings"
	"testing"
)

const (
	helloOID     = "2cf24dba5fb0a30e26e83b2ac5b9e29e1b161e5c1fa7425e73043362938b9824"
	helloPointer = "version https://git-lfs.github.com/spec/v1\noid sha256:" + helloOID + "\nsize 5\n"
)

var hello = Pointer{OID: helloOID, Size: 5}

func TestPointer_Encode(t *testing.T) {
	for content, want := range map[string]string{"hello": helloPointer, "": ""} {
		if got := string(To([]byte(content)).Encode()); got != want {
			t.Errorf("%q gave %q, want %q", content, got, want)
		}
	}
}

func TestParse(t *testing.T) {
	with := func(from, to string) string { return strings.ReplaceAll(helloPointer, from, to) }
	extension := "ext-0-crypt sha256:" + helloOID + "\n"
	for text, want := range map[string]bool{
		helloPointer:                   true,
		with("\n", "\r\n"):             true,
		with("\n", "\n\n"):             true,
		with("5\n", "5"):               true,
		with("git-lfs", "hawser"):      true,
		with("oid ", extension+"oid "): true,
		"":                             false,
		"hello":                        false,
		with("v1", "v2"):               false,
		with("sha256", "sha512"):       false,
		with("2cf", "2CF"):             false,
		with("2cf", "../"):             false,
		with("size 5", "size -5"):      false,
		with("size 5", "size five"):    false,
		with("size 5\n", ""):           false,
		helloPointer + "more text\n":   false,
		helloPointer + extension:       false,
		helloPointer + strings.Repeat("\n", MaxBytes): false,
	} {
		if got, ok := Parse([]byte(text)); ok != want || ok && got != hello {
			t.Errorf("%q gave %v, %v", text, got, ok)
		}
	}
}

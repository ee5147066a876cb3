package service

import (
	"errors"
	"strings"
	"testing"

	"github.com/gitshelf/gitshelf"
)

func TestCreateToken_setsTheDemandsTitleAndDescription(t *testing.T) {
	s := newStores(t)
	demands := s.replica(nil).Demands
	mint := func(title, description string) error {
		request := gitshelf.TokenRequest{Demand: "PAY-7", Access: gitshelf.AccessRead, Title: title, Description: description}
		_, err := demands.CreateToken(t.Context(), asAdmin, shelf, request)
		return err
	}
	s.check(mint(" Refunds fail ", "First line.\r\nSecond line.\r\n"))
	s.check(mint("", ""))
	s.check(mint("Refunds over <100> fail", ""))
	for _, bad := range [][2]string{{"two\nlines", ""}, {strings.Repeat("x", 201), ""}, {"", strings.Repeat("x", 4097)}, {"", "\x1b[2J"}} {
		if err := mint(bad[0], bad[1]); !errors.Is(err, gitshelf.ErrInvalid) {
			t.Errorf("%.20q: got %v", bad, err)
		}
	}
	if err := mint("", "Use postgres://app:"+"k8Jq2mZx7Lp4@db.internal/app"); !errors.Is(err, gitshelf.ErrRefused) {
		t.Errorf("a credential: got %v", err)
	}
	view, err := demands.Get(t.Context(), asAdmin, shelf, "PAY-7")
	if err != nil || view.Title != "Refunds over <100> fail" || view.Description != "First line.\nSecond line." {
		t.Errorf("got %+v, %v", view.Demand, err)
	}
}

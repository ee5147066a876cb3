package inpod

import (
	"os"
	"path/filepath"
	"testing"

	"github.com/gitshelf/gitshelf"
	"github.com/gitshelf/gitshelf/internal/git/forge"
	"github.com/gitshelf/gitshelf/internal/git/repourl"
	"github.com/gitshelf/gitshelf/internal/testkit/expect"
	"github.com/gitshelf/gitshelf/operator/api/v1alpha1"
	"github.com/gitshelf/gitshelf/operator/internal/keys"
)

func TestOrders_job_spendsOnlyASecretThatCoversTheURL(t *testing.T) {
	dir := t.TempDir()
	slot := PushedSlot{Name: "app", URL: "https://forge.test/acme/app.git", Secret: "acme"}
	for _, name := range []string{"acme", "assets"} {
		match := "forge.test/" + name + "/"
		expect.NoError(t, os.Mkdir(filepath.Join(dir, name), 0o700))
		expect.NoError(t, os.WriteFile(filepath.Join(dir, name, keys.Password), []byte(name+"-token"), 0o600))
		expect.NoError(t, os.WriteFile(filepath.Join(dir, name, keys.EntryJSON), []byte(`{"match": "`+match+`"}`), 0o600))
		slot.Stores = append(slot.Stores, v1alpha1.LFSStore{Match: match, SecretRef: &v1alpha1.SecretReference{Name: name}})
	}
	for url, want := range map[string]string{
		slot.URL: "acme-token", "https://forge.test/acme/renamed.git": "acme-token", "https://forge.test/assets/app.git": "assets-token",
	} {
		expect.Equal(t, "the token for "+url, expect.Must(Orders{}.job(slot, url, dir)).Credential.Password, want)
	}
	_, err := Orders{}.job(slot, "https://forge.test/other/app.git", dir)
	expect.Refused(t, err, gitshelf.ErrForbidden, "kubectl patch secret acme")

	own := forge.Remote{URL: expect.Must(repourl.Parse(slot.URL))}
	store := expect.Must(slot.fence(dir).Open(own, "https://forge.test/assets/big.git/info/lfs"))
	expect.Equal(t, "the store's token", store.Credential.Password, "assets-token")
	_, err = slot.fence(dir).Open(own, "https://forge.test/other/big.git/info/lfs")
	expect.Refused(t, err, gitshelf.ErrForbidden, "no entry")
}

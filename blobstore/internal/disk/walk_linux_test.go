package disk_test

import (
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/gozarr/gozarr/blobstore"
)

func TestDeleteAllRemovesANameTooLongToLock(t *testing.T) {
	dir := t.TempDir()
	if err := os.WriteFile(filepath.Join(dir, strings.Repeat("n", 255)), nil, 0o666); err != nil {
		t.Skip(err)
	}
	st, err := blobstore.Open(t.Context(), dir)
	if err != nil {
		t.Fatal(err)
	}
	defer st.Close()
	if err := st.DeleteAll(t.Context(), ""); err != nil {
		t.Fatal(err)
	}
	if left, err := os.ReadDir(dir); len(left) > 0 || err != nil {
		t.Errorf("left %v, %v", left, err)
	}
}

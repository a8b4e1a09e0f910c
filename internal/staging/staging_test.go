package staging

import (
	"errors"
	"testing"

	"github.com/gozarr/gozarr"
	"github.com/gozarr/gozarr/array"
	"github.com/gozarr/gozarr/blobstore"
	"github.com/gozarr/gozarr/dtype"
	"github.com/gozarr/gozarr/internal/testing/testserver"
)

func want(t *testing.T, err, kind error) {
	t.Helper()
	if !errors.Is(err, kind) {
		t.Fatalf("got %v, want %v", err, kind)
	}
}

func createArray(t *testing.T, st *blobstore.Store, path string) {
	t.Helper()
	_, err := array.Create(t.Context(), st, path, array.Spec{Shape: []int{1}, Type: dtype.Int8})
	want(t, err, nil)
}

func TestALateStarterDoesNotJoinAnother(t *testing.T) {
	st := blobstore.NewMemory()
	createArray(t, st, "")
	// The other has made its claim, and has yet to notice the array.
	want(t, st.Put(t.Context(), claimKey, []byte(`{"run":"LATE"}`)), nil)
	_, err := Begin(t.Context(), st, Claim{})
	want(t, err, gozarr.ErrExists)
}

func TestASoleWorkerKnowsThatItWasOverwritten(t *testing.T) {
	ctx, st := t.Context(), blobstore.NewMemory()
	claim, err := Begin(ctx, st, Claim{})
	want(t, err, nil)
	run := Run{st, claim.Run}
	want(t, run.CheckAlone(ctx), nil)
	want(t, Clear(ctx, st, State{Claim: &claim}), nil)
	want(t, run.CheckAlone(ctx), gozarr.ErrConflict)
	createArray(t, st, "")
	want(t, run.CheckAlone(ctx), gozarr.ErrConflict)
}

func TestADestinationInsideAnArrayInABucket(t *testing.T) {
	for name, value := range map[string]string{
		"AWS_ACCESS_KEY_ID": testserver.S3User, "AWS_SECRET_ACCESS_KEY": testserver.S3Secret, "AWS_SESSION_TOKEN": "", "AWS_PROFILE": "",
		"AWS_CONFIG_FILE": t.TempDir() + "/none", "AWS_SHARED_CREDENTIALS_FILE": t.TempDir() + "/none", "AWS_EC2_METADATA_DISABLED": "true",
	} {
		t.Setenv(name, value)
	}
	bucket := testserver.S3Bucket(t, nil)
	createArray(t, bucket.Open(t), "group/a b")
	for address, kind := range map[string]error{
		bucket.URL("group/a b/c/5"):                  gozarr.ErrInvalid,
		bucket.URL("new") + "&prefix=group%2Fa+b%2F": gozarr.ErrInvalid,
		bucket.URL("group/a b"):                      nil,
		bucket.URL("group/new/deep"):                 nil,
		bucket.URL(""):                               nil,
	} {
		dst, err := blobstore.Open(t.Context(), address, bucket.Options()...)
		want(t, err, nil)
		want(t, errors.Join(CheckBucketAbove(t.Context(), dst, address), dst.Close()), kind)
	}
}

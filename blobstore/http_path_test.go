package blobstore_test

import (
	"archive/zip"
	"net/http"
	"testing"
)

func TestHTTPKeepsEscapedSlashes(t *testing.T) {
	objects := map[string][]byte{
		"/repo/refs%2Fpr%2F1/x.zarr/c/0": []byte("folder"),
		"/o/my%20data%2Fx.zip":           makeZip(t, zip.Store, "c/0", "archive", "zarr.json", "{}"),
		"/proxy/a%2F%2Fb%2F..%2Fc/c/0":   []byte("uncleaned"),
		"/a%252Fb/c/0":                   []byte("percent"),
	}
	server := serve(t, http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if data, ok := objects[r.RequestURI]; ok {
			sendRanges(w, r, data)
		} else {
			http.NotFound(w, r)
		}
	}))
	for path, want := range map[string]string{
		"/repo/refs%2Fpr%2F1/x.zarr":                 "folder",
		"//repo/x/../refs%2fpr%2f1/x.zarr/zarr.json": "folder",
		"/o/my data%2Fx.zip":                         "archive",
		"/proxy/a%2F%2Fb%2F..%2Fc/":                  "uncleaned",
		"/a%252Fb":                                   "percent",
	} {
		t.Run(path, func(t *testing.T) {
			s := open(t, server+path)
			wantObject(t, s, "c/0", want)
			wantObject(t, open(t, s.Sub("c").URL()), "0", want)
		})
	}
}

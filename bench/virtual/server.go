package main

import (
	"fmt"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"strings"
	"sync/atomic"

	"github.com/aws/aws-sdk-go-v2/credentials"

	"github.com/gozarr/gozarr/blobstore/s3"
)

const bucket = "bench"

// Explicit credentials keep the SDK from looking for any others.
var s3Credentials = s3.WithCredentials(credentials.NewStaticCredentialsProvider("bench", "bench", ""))

func s3URL(endpoint, name string) string {
	return "s3://" + bucket + "/" + name + "?endpoint=" + endpoint + "&region=us-east-1&use_path_style=true"
}

// A folderServer serves a folder to be read, as a web site and as a bucket, and counts the requests.
// It adds no delay, which would hide the cost of references.
type folderServer struct {
	*httptest.Server
	dir      string
	requests atomic.Int64
}

func serveFolder(dir string) *folderServer {
	s := &folderServer{dir: dir}
	s.Server = httptest.NewServer(s)
	return s
}

func (s *folderServer) url(name string) string { return s.URL + "/" + bucket + "/" + name }

func (s *folderServer) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	s.requests.Add(1)
	if f, err := os.OpenInRoot(s.dir, filepath.FromSlash(strings.TrimPrefix(r.URL.Path, "/"+bucket+"/"))); err == nil {
		defer f.Close()
		if info, err := f.Stat(); err == nil && !info.IsDir() {
			w.Header().Set("Content-Type", "application/octet-stream")
			w.Header().Set("ETag", fmt.Sprintf(`"%x.%x"`, info.ModTime().UnixNano(), info.Size()))
			http.ServeContent(w, r, "", info.ModTime(), f)
			return
		}
	}
	http.Error(w, "<Error><Code>NoSuchKey</Code></Error>", http.StatusNotFound)
}

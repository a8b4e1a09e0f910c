package main

import (
	"bytes"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"sync/atomic"
	"time"

	"github.com/johannesboyne/gofakes3"
	"github.com/johannesboyne/gofakes3/backend/s3mem"
)

const s3Latency = 30 * time.Millisecond

// Explicit credentials keep both SDKs from looking for any others.
var s3Environment = []string{"AWS_ACCESS_KEY_ID=bench", "AWS_SECRET_ACCESS_KEY=bench", "AWS_EC2_METADATA_DISABLED=true"}

// delayedS3 serves one array on loopback, and holds every request for s3Latency.
type delayedS3 struct {
	*httptest.Server
	url      string
	requests atomic.Int64
}

func serveS3(dir string) *delayedS3 {
	backend := s3mem.New()
	check(backend.CreateBucket("bench"))
	eachFile(dir, func(path string, size int64) {
		data, err := os.ReadFile(filepath.Join(dir, path))
		check(err)
		modified := map[string]string{"Last-Modified": time.Now().UTC().Format(http.TimeFormat)}
		_, err = backend.PutObject("bench", "array/"+path, modified, bytes.NewReader(data), size, nil)
		check(err)
	})
	s, handler := new(delayedS3), gofakes3.New(backend).Server()
	s.Server = httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		s.requests.Add(1)
		time.Sleep(s3Latency)
		handler.ServeHTTP(w, r)
	}))
	s.url = "s3://bench/array?endpoint=" + s.URL + "&region=us-east-1&use_path_style=true"
	return s
}

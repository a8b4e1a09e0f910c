package main

import (
	"bytes"
	"crypto/md5"
	"fmt"
	"io"
	"math/rand/v2"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"sync/atomic"
	"time"
)

// What the S3 server is like.
const (
	usualLatency   = 30 * time.Millisecond
	tailLatency    = 500 * time.Millisecond
	tailShare      = 0.01
	bytesPerSecond = 80e6 // for each connection
)

// Explicit credentials keep both SDKs from looking for any others.
var s3Environment = []string{"AWS_ACCESS_KEY_ID=bench", "AWS_SECRET_ACCESS_KEY=bench", "AWS_EC2_METADATA_DISABLED=true"}

// slowS3 serves one array on loopback, to be read. It shares the programs' cores, so it does
// no more than GET and HEAD need.
type slowS3 struct {
	*httptest.Server
	url      string
	objects  map[string]object
	requests atomic.Int64
}

type object struct {
	data []byte
	etag string
}

func serveS3(dir string) *slowS3 {
	s := &slowS3{objects: map[string]object{}}
	eachFile(dir, func(path string, _ int64) {
		data, err := os.ReadFile(filepath.Join(dir, path))
		check(err)
		s.objects["/bench/array/"+path] = object{data, fmt.Sprintf(`"%x"`, md5.Sum(data))}
	})
	s.Server = httptest.NewServer(s)
	s.url = "s3://bench/array?endpoint=" + s.URL + "&region=us-east-1&use_path_style=true"
	return s
}

func (s *slowS3) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	s.requests.Add(1)
	latency := usualLatency
	if rand.Float64() < tailShare {
		latency = tailLatency
	}
	select {
	case <-time.After(latency):
	case <-r.Context().Done():
		return
	}
	found, ok := s.objects[r.URL.Path]
	if !ok {
		w.WriteHeader(http.StatusNotFound)
		_, _ = io.WriteString(w, "<Error><Code>NoSuchKey</Code></Error>")
		return
	}
	w.Header().Set("Content-Type", "application/octet-stream")
	w.Header().Set("ETag", found.etag)
	http.ServeContent(&pacedWriter{ResponseWriter: w, start: time.Now()}, r, "", time.Unix(1e9, 0), bytes.NewReader(found.data))
}

// A pacedWriter sends no byte before a connection of bytesPerSecond would have delivered it.
type pacedWriter struct {
	http.ResponseWriter
	start time.Time
	sent  int
}

func (w *pacedWriter) Write(p []byte) (int, error) {
	w.sent += len(p)
	time.Sleep(time.Until(w.start.Add(time.Duration(float64(w.sent) / bytesPerSecond * float64(time.Second)))))
	return w.ResponseWriter.Write(p)
}

// ReadFrom takes a body in pieces of about three milliseconds, to wake less often.
func (w *pacedWriter) ReadFrom(body io.Reader) (int64, error) {
	piece := 256 << 10
	if limited, ok := body.(*io.LimitedReader); ok {
		piece = int(max(1, min(int64(piece), limited.N)))
	}
	return io.CopyBuffer(struct{ io.Writer }{w}, body, make([]byte, piece))
}

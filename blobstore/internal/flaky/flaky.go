// Package flaky makes a test's HTTP server fail as real ones do.
package flaky

import (
	"io"
	"maps"
	"math/rand/v2"
	"net"
	"net/http"
	"net/http/httptest"
	"strconv"
	"sync"
)

// A Fault answers a request badly, with or without passing it to the server.
type Fault func(w http.ResponseWriter, r *http.Request, server http.Handler)

// Unavailable answers 503.
func Unavailable(w http.ResponseWriter, r *http.Request, _ http.Handler) {
	_, _ = io.Copy(io.Discard, r.Body)
	http.Error(w, "try later", http.StatusServiceUnavailable)
}

// Reset drops the connection before the server has seen the request.
func Reset(w http.ResponseWriter, _ *http.Request, _ http.Handler) {
	conn, _, err := http.NewResponseController(w).Hijack()
	if err != nil {
		panic(err)
	}
	_ = conn.(*net.TCPConn).SetLinger(0)
	_ = conn.Close()
}

// LoseReply drops the connection after the server has done what was asked.
func LoseReply(w http.ResponseWriter, r *http.Request, server http.Handler) {
	server.ServeHTTP(httptest.NewRecorder(), r)
	Reset(w, r, server)
}

// CutBody sends half of the answer's body.
func CutBody(w http.ResponseWriter, r *http.Request, server http.Handler) {
	sendHalf(w, r, server)
	panic(http.ErrAbortHandler)
}

// Stall never answers.
func Stall(_ http.ResponseWriter, r *http.Request, _ http.Handler) {
	_, _ = io.Copy(io.Discard, r.Body)
	<-r.Context().Done()
}

// StallBody sends half of the answer's body, and then nothing.
func StallBody(w http.ResponseWriter, r *http.Request, server http.Handler) {
	sendHalf(w, r, server)
	<-r.Context().Done()
}

func sendHalf(w http.ResponseWriter, r *http.Request, server http.Handler) {
	answer := httptest.NewRecorder()
	server.ServeHTTP(answer, r)
	if answer.Body.Len() == 0 {
		panic(http.ErrAbortHandler)
	}
	maps.Copy(w.Header(), answer.Header())
	w.Header().Set("Content-Length", strconv.Itoa(answer.Body.Len()))
	w.WriteHeader(answer.Code)
	_, _ = w.Write(answer.Body.Bytes()[:answer.Body.Len()/2])
	_ = http.NewResponseController(w).Flush()
}

// Wrap returns a wrapper that applies the fault that choose picks, if it picks one.
// Calls to choose do not overlap.
func Wrap(choose func(*http.Request) Fault) func(http.Handler) http.Handler {
	var mu sync.Mutex
	return func(server http.Handler) http.Handler {
		return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
			mu.Lock()
			fault := choose(r)
			mu.Unlock()
			if fault == nil {
				server.ServeHTTP(w, r)
				return
			}
			fault(w, r, server)
		})
	}
}

// OneInFive fails a fifth of the requests, with 503s, resets, lost replies and cut bodies.
func OneInFive() func(http.Handler) http.Handler {
	random := rand.New(rand.NewPCG(1, 2))
	faults := [20]Fault{Unavailable, Reset, LoseReply, CutBody}
	return Wrap(func(*http.Request) Fault { return faults[random.IntN(len(faults))] })
}

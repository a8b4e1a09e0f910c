package acceptance

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"os"
	"os/exec"
	"runtime"
	"testing"

	"github.com/gozarr/gozarr"
	"github.com/gozarr/gozarr/blobstore"
	"github.com/gozarr/gozarr/blobstore/icechunk"
	"github.com/gozarr/gozarr/internal/testing/processtest"
	"github.com/gozarr/gozarr/internal/testing/testserver"
)

const (
	childVariable   = "ICECHUNK_TEST_REPOSITORY"
	steppedVariable = "ICECHUNK_TEST_STEPPED" // if set, the child's store is a [stepped] one
)

// TestMain lets the test binary stand in for another program that commits.
func TestMain(m *testing.M) {
	url := os.Getenv(childVariable)
	if url == "" {
		m.Run()
		return
	}
	if err := serve(url); !errors.Is(err, io.EOF) {
		fmt.Fprintln(os.Stderr, err)
		os.Exit(1)
	}
}

// An order is a line from the test to a child. One with writes begins a session, and one without commits it.
type order struct {
	Keys    []string
	Data    [][]byte
	Message string

	DieAtStep    int // of a [stepped] store
	DieAtRequest int // or as soon after its start as the child notices
}

// A reply answers each order.
type reply struct {
	Snapshot string
	Conflict bool
}

func serve(url string) error {
	ctx := context.Background()
	store, err := blobstore.Open(ctx, url, blobstore.WithoutHedging())
	if err != nil {
		return err
	}
	steps := &stepped{folder: store}
	if os.Getenv(steppedVariable) != "" {
		store = blobstore.New(steps)
	}
	repo, err := icechunk.Open(ctx, store)
	if err != nil {
		return err
	}
	var session *icechunk.Session
	for orders, replies := json.NewDecoder(os.Stdin), json.NewEncoder(os.Stdout); ; {
		var o order
		var r reply
		if err := orders.Decode(&o); err != nil {
			return err
		}
		steps.left.Store(int64(o.DieAtStep))
		if o.DieAtRequest > 0 {
			go dieAtRequest(store, store.Stats().Requests+int64(o.DieAtRequest))
		}
		if o.Keys != nil {
			session = must(repo.Session(ctx, "main"))
			for i, key := range o.Keys {
				err = errors.Join(err, session.Store().Put(ctx, key, o.Data[i]))
			}
		} else if id, commitErr := session.Commit(ctx, o.Message); errors.Is(commitErr, gozarr.ErrConflict) {
			r.Conflict, err = true, session.Discard()
		} else {
			r.Snapshot, err = id.String(), commitErr
		}
		if err != nil {
			return err
		}
		if err := replies.Encode(r); err != nil {
			return err
		}
	}
}

func dieAtRequest(store *blobstore.Store, n int64) {
	for store.Stats().Requests < n {
		runtime.Gosched()
	}
	die()
}

// A child is another process of gozarr's.
type child struct {
	*exec.Cmd
	orders  *json.Encoder
	replies *json.Decoder
}

func startChild(t *testing.T, url string, env ...string) *child {
	processtest.SkipIfEmulated(t)
	cmd := exec.Command(os.Args[0])
	cmd.Stderr = os.Stderr
	cmd.Env = append(os.Environ(), childVariable+"="+url, "AWS_EC2_METADATA_DISABLED=true",
		"AWS_ACCESS_KEY_ID="+testserver.S3User, "AWS_SECRET_ACCESS_KEY="+testserver.S3Secret)
	cmd.Env = append(cmd.Env, env...)
	c := &child{cmd, json.NewEncoder(must(cmd.StdinPipe())), json.NewDecoder(must(cmd.StdoutPipe()))}
	check(t, cmd.Start())
	t.Cleanup(c.kill)
	return c
}

func (c *child) kill() {
	_ = c.Process.Kill()
	_ = c.Wait()
}

func (c *child) ask(o order) (r reply, err error) {
	if err = c.orders.Encode(o); err == nil {
		err = c.replies.Decode(&r)
	}
	return r, err
}

// begin takes only edits that write.
func (c *child) begin(edits []edit) error {
	var o order
	for _, e := range edits {
		o.Keys, o.Data = append(o.Keys, e.key), append(o.Data, e.data)
	}
	_, err := c.ask(o)
	return err
}

func (c *child) commit(message string) (reply, error) { return c.ask(order{Message: message}) }

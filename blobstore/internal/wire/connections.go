package wire

import (
	"context"
	"net"
	"net/http"
	"sync"

	"github.com/gozarr/gozarr/internal/sched/openfiles"
)

// connections counts the open connections of every store's transport.
var connections = struct {
	sync.Mutex
	total int
	of    map[*http.Transport]int
}{of: map[*http.Transport]int{}}

// shareConnections makes a transport close the idle connections of other stores, and idle
// files, when the process has too few to spare for a new connection.
func shareConnections(t *http.Transport) {
	dial := t.DialContext
	if dial == nil {
		dial = new(net.Dialer).DialContext
	}
	t.DialContext = func(ctx context.Context, network, address string) (conn net.Conn, err error) {
		// A copy has room for both its stores.
		most := 2 * openfiles.Connections()
		err = openfiles.Retry(ctx, func() error {
			closeIdleBeyond(most, t)
			conn, err = dial(ctx, network, address)
			most = 0
			return err
		})
		if err != nil {
			return nil, err
		}
		countConnections(t, 1)
		return &countedConn{conn, sync.OnceFunc(func() { countConnections(t, -1) })}, nil
	}
}

// closeIdleBeyond closes the idle connections of all transports but one, if so many are open.
func closeIdleBeyond(most int, spared *http.Transport) {
	var others []*http.Transport
	connections.Lock()
	if connections.total >= most {
		for t := range connections.of {
			if t != spared {
				others = append(others, t)
			}
		}
	}
	connections.Unlock()
	for _, t := range others {
		t.CloseIdleConnections()
	}
}

func countConnections(t *http.Transport, change int) {
	connections.Lock()
	defer connections.Unlock()
	connections.total += change
	if connections.of[t] += change; connections.of[t] == 0 {
		delete(connections.of, t)
	}
}

type countedConn struct {
	net.Conn
	closed func()
}

func (c *countedConn) Close() error {
	defer c.closed()
	return c.Conn.Close()
}

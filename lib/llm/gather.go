package llm

import (
	"crypto/tls"
	"net"
	"syscall"
	"time"
)

// gatherer lets deltas pile up when a long stream comes in a flood of tiny pieces.
// Waking up for each of them costs several times as much as decoding it.
type gatherer struct {
	conn       net.Conn // nil if unknown
	shortReads int      // in the span that began at since
	since      time.Time
}

func (g *gatherer) afterShortRead(bytesSoFar int) {
	const flood, span, longStream = 4, time.Millisecond, 16 << 10
	const pause = 4 * time.Millisecond // well under a frame
	if time.Since(g.since) > span {
		g.shortReads, g.since = 0, time.Now()
	}
	if g.shortReads++; g.shortReads >= flood && bytesSoFar > longStream {
		// Sleeping is not enough, because each packet would still wake Go's poller.
		g.wakeAt(64 << 10)
		time.Sleep(pause)
		g.wakeAt(1)
	}
}

// wakeAt sets how many bytes must have arrived before the kernel says so.
func (g *gatherer) wakeAt(bytes int) {
	conn := g.conn
	if secure, ok := conn.(*tls.Conn); ok {
		conn = secure.NetConn()
	}
	if tcp, ok := conn.(*net.TCPConn); ok {
		if raw, err := tcp.SyscallConn(); err == nil {
			_ = raw.Control(func(fd uintptr) { _ = syscall.SetsockoptInt(int(fd), syscall.SOL_SOCKET, syscall.SO_RCVLOWAT, bytes) })
		}
	}
}

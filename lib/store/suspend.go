package store

import (
	"os"
	"os/signal"
	"sync"
	"syscall"
)

// inUse is held for reading while any Store of this process uses its file.
var inUse sync.RWMutex

// lock gives the caller the connection until unlock.
func (s *Store) lock() {
	s.mu.Lock()
	inUse.RLock()
}

func (s *Store) unlock() {
	inUse.RUnlock()
	s.mu.Unlock()
}

// DeferSuspension makes Ctrl+Z wait for the transaction under way. A process
// suspended within one would stop all writers, or keep the write-ahead log from
// being emptied. A program that spends much of its time in the store calls it once.
func DeferSuspension() {
	asked, continued := make(chan os.Signal, 1), make(chan os.Signal, 1)
	signal.Notify(asked, syscall.SIGTSTP)
	go func() {
		for range asked {
			inUse.Lock()
			signal.Notify(continued, syscall.SIGCONT)
			if syscall.Kill(os.Getpid(), syscall.SIGSTOP) == nil {
				<-continued // this thread may run on for a moment after Kill
			}
			signal.Stop(continued)
			inUse.Unlock()
		}
	}()
}

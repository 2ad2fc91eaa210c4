// Busy goroutines that the runtime preempts with SIGURG, beside pipes and timers. It prints what must never change.
package main

import (
	"bytes"
	"crypto/sha256"
	"fmt"
	"io"
	"os"
	"os/signal"
	"runtime"
	"syscall"
	"time"
)

func spin(turns int, done chan uint64) {
	x := uint64(1)
	for i := 0; i < turns; i++ {
		x = x*6364136223846793005 + 1
	}
	done <- x
}

func main() {
	stray := make(chan os.Signal, 100)
	signal.Notify(stray, syscall.SIGWINCH)
	done := make(chan uint64)
	for i := 0; i < 4; i++ {
		go spin(400_000_000, done)
	}
	reader, writer, _ := os.Pipe()
	go func() {
		for i := 0; i < 100; i++ {
			writer.Write(bytes.Repeat([]byte{byte(i)}, 1<<18))
			runtime.GC() // has to preempt the spinning goroutines
			time.Sleep(time.Millisecond)
		}
		writer.Close()
	}()
	hash := sha256.New()
	io.Copy(hash, reader)
	fmt.Printf("%x %d %d %d %d stray=%d\n", hash.Sum(nil), <-done, <-done, <-done, <-done, len(stray))
}

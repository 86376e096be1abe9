// The first argument names a case. Each prints only what is the same in every run.
package main

import (
	"bytes"
	"compress/gzip"
	"errors"
	"fmt"
	"io"
	"os"
	"os/exec"
	"regexp"
	"runtime"
	"runtime/debug"
	"runtime/pprof"
	"sync"
	"sync/atomic"
	"syscall"
	"time"
)

type pair struct{ a, b int }

var sink int64

//go:noinline
func (p *pair) first() int { return p.a }

//go:noinline
func fib(n int) int {
	if n < 2 {
		return n
	}
	return fib(n-1) + fib(n-2)
}

//go:noinline
func leaf() { atomic.AddInt64(&sink, 1) }

// Its return is two bytes after a call.
//
//go:noinline
func relay() { leaf() }

// It takes a jump table since Go 1.19.
//
//go:noinline
func pick(n int) int {
	switch n {
	case 0:
		return 11
	case 1:
		relay()
	case 2:
		return 0
	case 3:
		return n * n
	case 4:
		return -1
	case 5:
		leaf()
		fallthrough
	case 6:
		return 6
	case 7:
		return 70
	case 8:
		return 1
	}
	return 2
}

func shapes() {
	sum := fib(3)
	for n := 0; n < 10; n++ {
		sum += pick(n)
	}
	fmt.Println(sum)
}

// The stack is moved several times on the way down.
//
//go:noinline
func descend(n int) int {
	var room [40]int
	if n == 0 {
		runtime.Gosched()
		return 0
	}
	room[n%40] = n
	return descend(n-1) + room[n%40]
}

//go:noinline
func worker(turns chan int, done *sync.WaitGroup) {
	defer done.Done()
	for range turns {
		descend(100)
		fib(10)
	}
}

func crowd() {
	var done sync.WaitGroup
	turns := make(chan int)
	for i := 0; i < 50; i++ {
		done.Add(1)
		go worker(turns, &done)
	}
	for i := 0; i < 2000; i++ {
		turns <- i
		if i%200 == 0 {
			runtime.GC()
		}
	}
	close(turns)
	done.Wait()
}

//go:noinline
func sleeper() {
	<-time.After(50 * time.Millisecond)
}

//go:noinline
func cleanup() {}

//go:noinline
func through(p *pair) int { return p.first() + 1 }

var frameNoise = regexp.MustCompile(`0x[0-9a-f]+\??`)

//go:noinline
func survive(risky func()) {
	defer cleanup()
	defer func() {
		fmt.Println(recover(), frameNoise.ReplaceAllString(string(debug.Stack()), ""))
	}()
	risky()
}

//go:noinline
func fault() { through(nil) }

//go:noinline
func throw() { panic("thrown") }

//go:noinline
func quitter(done chan bool) {
	defer close(done)
	runtime.Goexit()
}

func panics() {
	survive(fault)
	survive(throw)
	done := make(chan bool)
	go quitter(done)
	<-done
	time.Sleep(20 * time.Millisecond)
}

//go:noinline
func spin(stop *int32) {
	for atomic.LoadInt32(stop) == 0 {
		pick(2)
	}
}

// The collector has to pre-empt goroutines that are nearly always inside a hook.
func preempted() {
	var stop int32
	for i := 0; i < 3; i++ {
		go spin(&stop)
	}
	for i := 0; i < 3; i++ {
		runtime.GC()
	}
	atomic.StoreInt32(&stop, 1)
}

func profile() {
	var packed bytes.Buffer
	pprof.StartCPUProfile(&packed)
	for start := cpuTime(); cpuTime()-start < 300*time.Millisecond; {
		fib(20)
	}
	pprof.StopCPUProfile()
	reader, _ := gzip.NewReader(&packed)
	plain, _ := io.ReadAll(reader)
	os.WriteFile("cpu.profile", plain, 0o644)
}

func cpuTime() time.Duration {
	var usage syscall.Rusage
	syscall.Getrusage(syscall.RUSAGE_SELF, &usage)
	return time.Duration(usage.Utime.Nano())
}

//go:noinline
func numbers(a int8, b uint16, c bool, d float64) (int, float64) { return int(a) + 5, d * 2 }

//go:noinline
func many(a, b, c, d, e, f, g, h, i, j int, s string) (string, int) { return s, j }

//go:noinline
func slices(a []int, b []byte, c []string, d []pair) []int { return a[:2] }

//go:noinline
func fail(n int) error {
	switch n {
	case 0:
		return errors.New("empty")
	case 1:
		_, err := os.Open("/nonexistent")
		return err
	case 2:
		return syscall.ENOENT
	}
	return nil
}

//go:noinline
func generic[T any](value T, n int) T {
	fmt.Sprint(value, n)
	return value
}

type box[T any] struct{ held T }

//go:noinline
func (b *box[T]) Unwrap(a, c int) (_sum, _product int) {
	defer cleanup()
	fmt.Sprint(b.held)
	return a + c, a * c
}

func values() {
	numbers(-1, 2, true, 1.5)
	many(1, 2, 3, 4, 5, 6, 7, 8, 9, 10, "last")
	slices([]int{1, 2, 3, 4, 5, 6, 7, 8, 9}, []byte("hey"), []string{"a", "b"}, nil)
	for n := 0; n < 4; n++ {
		fail(n)
	}
	(&pair{3, 4}).first()
	generic("text", 7)
	(&box[int]{5}).Unwrap(2, 3)
}

func child() {
	command := exec.Command(os.Args[2], os.Args[3:]...)
	command.Env = []string{}
	output, err := command.Output()
	fmt.Println(string(output), err)
	fib(3)
}

//go:noinline
func mover(endsThread bool, done *sync.WaitGroup) {
	defer done.Done()
	for i := 0; i < 5; i++ {
		runtime.Gosched()
		leaf()
	}
	if endsThread {
		runtime.LockOSThread()
	}
}

// Threads begin and end all the time, while goroutines move among them.
func churn() {
	var done sync.WaitGroup
	for round := 0; round < 100; round++ {
		for i := 0; i < 16; i++ {
			done.Add(1)
			go mover(i%2 == 0, &done)
		}
		done.Wait()
	}
}

//go:noinline
func request(n int) {
	leaf()
	if n == 70 {
		sleeper()
	}
}

func requests() {
	for n := 0; n < 100; n++ {
		request(n)
	}
}

func main() {
	map[string]func(){
		"shapes": shapes, "crowd": crowd, "sleeper": sleeper, "panics": panics, "fault": fault,
		"preempted": preempted, "profile": profile, "values": values, "child": child,
		"churn": churn, "requests": requests,
		"hot":     func() { fmt.Println(fib(32)) },
		"replace": func() { syscall.Exec(os.Args[2], os.Args[2:], nil) },
		"exit":    func() { os.Exit(7) },
	}[os.Args[1]]()
}

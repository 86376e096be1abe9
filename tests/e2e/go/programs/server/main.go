// An HTTP server on loopback with its own clients, which check each answer. It also keeps the
// runtime busy with pre-emptions, recovered faults and a profile. SIGTERM ends it.
package main

import (
	"crypto/sha256"
	"encoding/json"
	"fmt"
	"io"
	"net"
	"net/http"
	"os"
	"os/signal"
	"runtime"
	"runtime/pprof"
	"sync/atomic"
	"syscall"
	"time"
)

var answered int64

type node struct{ value int }

//go:noinline
func (n *node) get() int { return n.value }

//go:noinline
func mix(a, b int) int { return a*31 + b }

//go:noinline
func digest(text string) string { return fmt.Sprintf("%x", sha256.Sum256([]byte(text))) }

//go:noinline
func faults(n *node) (failed bool) {
	defer func() { failed = recover() != nil }()
	n.get()
	return
}

//go:noinline
func spin() {
	for {
		sum := 0
		for i := 0; i < 20000; i++ {
			sum = mix(sum, i) & 0xffff
		}
		if sum != 1808 || !faults(nil) {
			panic(sum)
		}
	}
}

//go:noinline
func client(address string, id int) {
	for i := 0; ; i++ {
		var answer map[string]string
		word := fmt.Sprint(id, "-", i)
		response, err := http.Get("http://" + address + "/" + word)
		if err != nil {
			panic(err)
		}
		body, _ := io.ReadAll(response.Body)
		response.Body.Close()
		if json.Unmarshal(body, &answer) != nil || answer["digest"] != digest("/"+word) {
			panic(string(body))
		}
		atomic.AddInt64(&answered, 1)
	}
}

func serve(writer http.ResponseWriter, request *http.Request) {
	json.NewEncoder(writer).Encode(map[string]string{"digest": digest(request.URL.Path)})
}

func main() {
	ending := make(chan os.Signal, 1)
	signal.Notify(ending, syscall.SIGTERM)
	listener, _ := net.Listen("tcp", "127.0.0.1:0")
	http.DefaultTransport.(*http.Transport).Proxy = nil
	pprof.StartCPUProfile(io.Discard)
	go http.Serve(listener, http.HandlerFunc(serve))
	for id := 0; id < 2; id++ {
		go client(listener.Addr().String(), id)
		go spin()
	}
	go func() {
		for range time.Tick(5 * time.Millisecond) {
			runtime.GC()
			os.WriteFile("answered.new", []byte(fmt.Sprint(atomic.LoadInt64(&answered))), 0o644)
			os.Rename("answered.new", "answered")
		}
	}()
	fmt.Println("ready")
	<-ending
}

package main

import (
	"context"
	_ "embed"
	"fmt"
	"log"
	"net"
	"net/http"
	"os"
	"os/exec"
	"path/filepath"
	"strconv"
	"strings"
	"time"

	"agentutils/lib/plaintext"
)

const (
	contextWindow = 8192
	startTime     = 5 * time.Minute
)

// chatTemplate replaces SmolLM2's own, which has no place for tools.
//
//go:embed smollm2.jinja
var chatTemplate string

// A server is a llama-server of our own, on a free port of this machine.
type server struct {
	url, model string
	stop       func()
}

// startServer fetches whatever is missing, and returns once the model is loaded.
func startServer(ctx context.Context) (*server, error) {
	downloads, err := openCache()
	if err != nil {
		return nil, err
	}
	programs, err := downloads.llamaCpp(ctx)
	if err != nil {
		return nil, err
	}
	file, err := downloads.model(ctx, programs)
	if err != nil {
		return nil, err
	}
	port, err := freePort()
	if err != nil {
		return nil, err
	}
	logFile, err := os.Create(downloads.path("server.log"))
	if err != nil {
		return nil, err
	}
	defer logFile.Close()

	s := &server{url: "http://127.0.0.1:" + port, model: strings.TrimSuffix(filepath.Base(file), ".gguf")}
	log.Printf("starting llama-server with %s", s.model)
	ctx, cancel := context.WithCancelCause(ctx)
	cmd := exec.CommandContext(ctx, filepath.Join(programs, "llama-server"), "--model", file, "--alias", s.model, "--host", "127.0.0.1", "--port", port,
		"--ctx-size", strconv.Itoa(contextWindow), "--parallel", "1", "--n-predict", "1024", "--temp", "0", "--jinja")
	if s.isWeak() {
		cmd.Args = append(cmd.Args, "--chat-template", chatTemplate)
	}
	cmd.Stdout, cmd.Stderr = logFile, logFile
	ended := make(chan struct{})
	go func() {
		defer close(ended)
		err := cmd.Run()
		output, _ := os.ReadFile(logFile.Name())
		cancel(fmt.Errorf("llama-server ended: %v\n%s", err, plaintext.Tail(string(output), 1000)))
	}()
	s.stop = func() {
		cancel(nil)
		<-ended
	}
	if err := s.waitUntilReady(ctx); err != nil {
		s.stop()
		return nil, err
	}
	return s, nil
}

func (s *server) isWeak() bool { return s.model+".gguf" == smolFile }

func freePort() (string, error) {
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	if err != nil {
		return "", err
	}
	defer listener.Close()
	_, port, err := net.SplitHostPort(listener.Addr().String())
	return port, err
}

func (s *server) waitUntilReady(ctx context.Context) error {
	ctx, cancel := context.WithTimeoutCause(ctx, startTime, fmt.Errorf("llama-server was not ready after %s", startTime))
	defer cancel()
	client := http.Client{Timeout: 5 * time.Second}
	for ; ctx.Err() == nil; time.Sleep(200 * time.Millisecond) {
		if response, err := client.Get(s.url + "/health"); err == nil {
			response.Body.Close()
			if response.StatusCode == http.StatusOK {
				return nil
			}
		}
	}
	return context.Cause(ctx)
}

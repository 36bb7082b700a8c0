package main

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"log"
	"net/http"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"time"

	"agentutils/lib/fault"
	"agentutils/lib/plaintext"
)

const (
	// The first choice is trained to call tools.
	qwenRepository = "Qwen/Qwen3-1.7B-GGUF"
	qwenFile       = "Qwen3-1.7B-Q8_0.gguf"

	// The second is for mirrors that lack the first. It is converted here, because they may hold no GGUF files at all.
	smolRepository = "HuggingFaceTB/SmolLM2-360M-Instruct"
	smolFile       = "SmolLM2-360M-Instruct-Q8_0.gguf"
)

var errUnavailable = errors.New("not available")

// cache is the folder that holds everything that the demo downloads.
type cache string

func openCache() (cache, error) {
	dir, err := os.UserCacheDir()
	if err != nil {
		return "", err
	}
	dir = filepath.Join(dir, "agentutils", "demo")
	return cache(dir), os.MkdirAll(dir, 0o755)
}

func (c cache) path(names ...string) string { return filepath.Join(string(c), filepath.Join(names...)) }

// llamaCpp returns the folder of llama.cpp's programs, and installs them if there are none.
func (c cache) llamaCpp(ctx context.Context) (string, error) {
	prefix := c.path("llama.cpp")
	for _, program := range []string{"llama-server", filepath.Join(prefix, "bin", "llama-server")} {
		if found, err := exec.LookPath(program); err == nil {
			return filepath.Dir(found), nil
		}
	}
	spec := "llama.cpp"
	if runtime.GOOS == "linux" {
		spec += "=*=cpu*" // the others bring gigabytes of GPU libraries
	}
	for _, installer := range []string{"micromamba", "mamba", "conda"} {
		if _, err := exec.LookPath(installer); err == nil {
			log.Printf("installing llama.cpp from conda-forge into %s (about 1 GB)", prefix)
			return filepath.Join(prefix, "bin"), runAloud(ctx, installer, "create", "--yes", "--quiet", "--prefix", prefix, "--override-channels", "--channel", "conda-forge", spec)
		}
	}
	if brew, err := exec.LookPath("brew"); err == nil {
		log.Print("installing llama.cpp with Homebrew")
		return filepath.Dir(brew), runAloud(ctx, brew, "install", "llama.cpp")
	}
	return "", fault.New(fault.Usage, "no model is set up, and there is no package manager to fetch llama.cpp with").
		Hint("export a provider's key such as ANTHROPIC_API_KEY, start Ollama, or install Homebrew or micromamba")
}

func runAloud(ctx context.Context, program string, args ...string) error {
	cmd := exec.CommandContext(ctx, program, args...)
	cmd.Stdout, cmd.Stderr = os.Stderr, os.Stderr
	if err := cmd.Run(); err != nil {
		return fmt.Errorf("%s: %w", program, err)
	}
	return nil
}

// model returns a GGUF file, and downloads one if there is none.
func (c cache) model(ctx context.Context, programs string) (string, error) {
	for _, file := range []string{c.path(qwenFile), c.path(smolFile)} {
		if _, err := os.Stat(file); err == nil {
			return file, nil
		}
	}
	work, err := os.MkdirTemp(string(c), "partial-")
	if err != nil {
		return "", err
	}
	defer os.RemoveAll(work)

	file := qwenFile
	if err = download(ctx, qwenRepository, qwenFile, work); errors.Is(err, errUnavailable) {
		log.Printf("%v; taking the much weaker %s", err, smolRepository)
		file, err = smolFile, makeSmol(ctx, programs, work)
	}
	if err != nil {
		return "", err
	}
	log.Printf("keeping the model in %s", c.path(file))
	return c.path(file), os.Rename(filepath.Join(work, file), c.path(file))
}

func makeSmol(ctx context.Context, programs, work string) error {
	for _, file := range []string{"config.json", "tokenizer.json", "model.safetensors"} {
		if err := download(ctx, smolRepository, file, work); err != nil {
			return err
		}
	}
	log.Print("converting it for llama.cpp")
	full := filepath.Join(work, "full.gguf")
	if err := convert(work, full); err != nil {
		return fmt.Errorf("converting %s: %w", smolRepository, err)
	}
	quantize := exec.CommandContext(ctx, filepath.Join(programs, "llama-quantize"), full, filepath.Join(work, smolFile), "Q8_0")
	if output, err := quantize.CombinedOutput(); err != nil {
		return fmt.Errorf("llama-quantize: %w\n%s", err, plaintext.Tail(string(output), 1000))
	}
	return nil
}

// download fetches one file from Hugging Face into dir.
func download(ctx context.Context, repository, file, dir string) error {
	address := fmt.Sprintf("%s/%s/resolve/main/%s", cmp.Or(os.Getenv("HF_ENDPOINT"), "https://huggingface.co"), repository, file)
	request, err := http.NewRequestWithContext(ctx, http.MethodGet, address, nil)
	if err != nil {
		return err
	}
	response, err := http.DefaultClient.Do(request)
	if err != nil {
		return err
	}
	defer response.Body.Close()
	switch response.StatusCode {
	case http.StatusOK:
	case http.StatusUnauthorized, http.StatusForbidden, http.StatusNotFound:
		return fmt.Errorf("%s is %w (%s)", repository, errUnavailable, response.Status)
	default:
		return fmt.Errorf("downloading %s: %s", address, response.Status)
	}
	log.Printf("downloading %s of %s from Hugging Face (%s)", file, repository, plaintext.Size(max(0, response.ContentLength)))
	target, err := os.Create(filepath.Join(dir, file))
	if err != nil {
		return err
	}
	_, err = io.Copy(io.MultiWriter(target, &progress{shown: time.Now()}), response.Body)
	return cmp.Or(err, target.Close())
}

// progress shows that a long download is alive.
type progress struct {
	bytes int64
	shown time.Time
}

func (p *progress) Write(data []byte) (int, error) {
	if p.bytes += int64(len(data)); time.Since(p.shown) > 10*time.Second {
		p.shown = time.Now()
		log.Printf("  %s so far", plaintext.Size(p.bytes))
	}
	return len(data), nil
}

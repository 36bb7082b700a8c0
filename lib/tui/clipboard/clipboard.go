// Package clipboard reaches the clipboard of macOS, Wayland or X11 through their usual programs.
package clipboard

import (
	"context"
	"encoding/hex"
	"errors"
	"os"
	"os/exec"
	"runtime"
	"strings"
	"time"

	"agentutils/lib/fault"
)

const timeout = 5 * time.Second

// programs are the command lines of one desktop.
type programs struct{ image, copy []string }

func find() (programs, error) {
	switch {
	case runtime.GOOS == "darwin":
		return programs{[]string{"osascript", "-e", "the clipboard as «class PNGf»"}, []string{"pbcopy"}}, nil
	case os.Getenv("WAYLAND_DISPLAY") != "":
		return programs{[]string{"wl-paste", "--type", "image"}, []string{"wl-copy"}}, nil
	case os.Getenv("DISPLAY") != "":
		return programs{[]string{"xclip", "-selection", "clipboard", "-t", "image/png", "-o"}, []string{"xclip", "-selection", "clipboard"}}, nil
	}
	return programs{}, fault.New(fault.Usage, "there is no clipboard here").Hint("give the image's path instead")
}

// ErrNoImage means that the clipboard holds something else.
var ErrNoImage = errors.New("the clipboard holds no image")

// Image returns the bytes of the picture in the clipboard.
func Image(ctx context.Context) ([]byte, error) {
	desktop, err := find()
	if err != nil {
		return nil, err
	}
	ctx, cancel := context.WithTimeout(ctx, timeout)
	defer cancel()
	data, err := exec.CommandContext(ctx, desktop.image[0], desktop.image[1:]...).Output()
	if errors.Is(err, exec.ErrNotFound) {
		return nil, fault.New(fault.Usage, "%s is not installed", desktop.image[0]).Hint("install wl-clipboard on Wayland, or xclip on X11")
	}
	if err != nil {
		return nil, ErrNoImage
	}
	if digits, fromAppleScript := strings.CutPrefix(string(data), "«data PNGf"); fromAppleScript {
		return hex.DecodeString(strings.TrimRight(digits, "»\n"))
	}
	return data, nil
}

// Copy puts text in the clipboard.
func Copy(ctx context.Context, text string) error {
	desktop, err := find()
	if err != nil {
		return err
	}
	ctx, cancel := context.WithTimeout(ctx, timeout)
	defer cancel()
	cmd := exec.CommandContext(ctx, desktop.copy[0], desktop.copy[1:]...)
	cmd.Stdin = strings.NewReader(text)
	return cmd.Run()
}

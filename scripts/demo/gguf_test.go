package main

import (
	"os"
	"path/filepath"
	"testing"
)

func TestInterleaveShufflesEachHead(t *testing.T) {
	rows := []byte("aabbccddAABBCCDD")
	if interleave(rows, 4, 2); string(rows) != "aaccbbddAACCBBDD" {
		t.Errorf("got %s", rows)
	}
}

func TestBrokenWeightsAreRefused(t *testing.T) {
	header := `{"x":{"dtype":"BF16","shape":[4],"data_offsets":[0,8]}}`
	whole := string([]byte{byte(len(header)), 0, 0, 0, 0, 0, 0, 0}) + header + "12345678"
	file := filepath.Join(t.TempDir(), "model.safetensors")
	for size := range len(whole) + 1 {
		if err := os.WriteFile(file, []byte(whole[:size]), 0o644); err != nil {
			t.Fatal(err)
		}
		if _, _, err := readSafetensors(file); (err == nil) != (size == len(whole)) {
			t.Errorf("%d of %d bytes: %v", size, len(whole), err)
		}
	}
}

package main

import (
	"os"
	"testing"
)

func TestTheEmbeddedNoticesAreCurrent(t *testing.T) {
	want, err := notices("../..")
	if err != nil {
		t.Fatal(err)
	}
	if got, _ := os.ReadFile("../../lib/command/licenses.txt"); string(got) != want {
		t.Error("the dependencies have changed; run make notices")
	}
}

package main

import (
	"os"
	"testing"
)

func TestTheTableIsCurrent(t *testing.T) {
	if table, err := os.ReadFile("../../lib/catalog/models.tsv"); err != nil || string(table) != generate() {
		t.Fatalf("run go generate ./lib/catalog (%v)", err)
	}
}

//go:build !linux

package main

import "errors"

func isolate() error { return errors.New("confining the programs needs Linux namespaces") }

func settle() error { return isolate() }

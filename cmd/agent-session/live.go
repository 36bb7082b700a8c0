package main

import "github.com/urfave/cli/v2"

func liveVerbs() []*cli.Command { return nil }

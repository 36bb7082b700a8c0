module agentutils/scripts

go 1.27

require (
	charm.land/catwalk v0.52.86
	github.com/creack/pty v1.1.25
	github.com/kballard/go-shellquote v0.0.0-20180428030007-95032a82bc51
	github.com/tidwall/gjson v1.22.4
	golang.org/x/sys v0.51.0
	golang.org/x/text v0.45.0
)

require (
	github.com/charmbracelet/x/etag v0.2.0 // indirect
	github.com/tidwall/match v1.2.3 // indirect
	github.com/tidwall/pretty v1.4.0 // indirect
)

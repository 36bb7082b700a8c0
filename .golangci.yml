version: "2"
linters:
  default: standard
  enable: [copyloopvar, misspell, unconvert, usestdlibvars, wastedassign]
  exclusions:
    presets: [std-error-handling]
  settings:
    staticcheck:
      # ST1005 is off because tool errors are whole sentences for the model; QF1001 is taste.
      checks: [all, -ST1005, -QF1001]
formatters:
  enable: [gofmt]
issues:
  max-issues-per-linter: 0
  max-same-issues: 0

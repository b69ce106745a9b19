version: "2"
linters:
  default: standard
  enable: [bodyclose, errorlint, gocritic, misspell, nilerr, unconvert, usestdlibvars]
  settings:
    gocritic:
      disabled-checks: [ifElseChain] # A switch cannot declare a variable in each case.
  exclusions:
    presets: [std-error-handling]
    rules:
      - linters: [staticcheck]
        text: "unknown `embed` tag option" # It is json/v2's.
      - linters: [gocritic]
        text: exitAfterDefer
        path: (example_test|main)\.go
formatters:
  enable: [gofmt]

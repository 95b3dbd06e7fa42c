name: hello
tasks:
  - id: fetch
    input: the sources
  - id: build
    after: [fetch]
  - id: test
    after: [fetch]
    attempts: 5
  - id: ship
    after: [build, test]

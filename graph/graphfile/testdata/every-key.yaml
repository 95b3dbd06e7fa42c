# The graph of every-key.json.
name: nightly
workers: [brix]
readers:
  - audit
  - cole
x-ops: &ops
  queue: ops
  needs: [prod-access]
  timeout: 2h
tasks:
  - id: tidy
    after: [ship, 1.10]
    when: all_done
    input: |
      café "au" lait
  - id: &first 1.10
    input:
      z: [1.50, 12345678901234567890, ~]
      a: é <&> ]} \
    lease: 1m30s
    attempts: 2
  - id: ship
    <<: *ops
    after: [*first]
    timeout: 1h
    backoff: 5s
    delay: 10m
    priority: -2
    workers: [cole]
    readers: [dune]

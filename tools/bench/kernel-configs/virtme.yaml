# One kernel for both tools of the benchmark.
extends: preempt
fragments: [virtme.config]

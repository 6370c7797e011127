# The data-race detector, which excludes KASAN.
extends: preempt
fragments: [kcsan.config]
slowdown: 3

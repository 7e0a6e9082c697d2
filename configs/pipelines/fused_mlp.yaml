# Two layers in one kernel: relu(X W1) W2. For each block of the hidden layer, an inner loop sums the first
# product over K, and its result is the second product's operand in registers.
kind: pipeline
version: 2

sizes: {m: 16384, k: 1024, hidden: 4096}
parameters: {block: [64, 128], stages: [2, 3, 4, 5]}
define: {width: 128, blocks: "ceil_div(hidden, block)", slabs: "ceil_div(k, 64)"}

grid: {tile_m: 128, n: width}
tensors:
  x: {rows: m, columns: k, dtype: bf16}
  w1: {rows: hidden, columns: k, dtype: bf16}
  w2: {rows: width, columns: hidden, dtype: bf16}
  y: {rows: m, columns: width, dtype: bf16}
channels:
  first: {depth: stages, bytes: (128 + block) * 64 * 2}
  second: {depth: 2, bytes: width * block * 2}
register_tiles:
  h: {rows: 64, columns: block}
  active: {rows: 64, columns: block, dtype: bf16}
  y: {rows: 64, columns: width}

roles:
  load:
    warps: 1
    registers: 40
    steps:
      - for_items:
          - for: j
            below: blocks
            do:
              - for: slab
                below: slabs
                do:
                  - acquire: first
                  - put: first
                  - load: {tensor: x, into: first, columns: 64}
                  - load: {tensor: w1, into: first, rows: block, columns: 64, row: j * block}
              - acquire: second
              - put: second
              - load: {tensor: w2, into: second, rows: width, columns: block, row: 0}
  math:
    warps: 4
    copies: 2
    registers: 232
    steps:
      - for_items:
          - for: j
            below: blocks
            do:
              - for: slab
                below: slabs
                do:
                  - get: first
                  - mma: {m: 64, n: block, k: 64, reads: first, writes: h}
                  - wait: {for: mmas, in_flight: 1}
                  - if: slab > 0
                    then: [consumed: first]
              - wait: mmas
              - consumed: first
              - alu: {half_rate_ops: 64 * block, reads: h, writes: active}
              - get: second
              - mma: {m: 64, n: width, k: block, a_in_registers: yes, reads: [active, second], writes: y}
              - wait: mmas
              - consumed: second
          - write: {tensor: y, reads: y}

# What more DRAM bandwidth, or more SMs, would do for a layer at each token count.
kind: sweep
version: 1
problems:
  - {kernel: gemm, m: {from: 1, to: 4096, times: 2}, n: 6144, k: 4096}
machine:
  sms: [132, 144]
  dram_gb_per_s: {from: 3000, to: 6000, step: 1500}

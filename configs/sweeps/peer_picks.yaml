# For each problem, the best pick of nvMatmulHeuristics 0.1.0.27 that wsmodel can generate, by
#   scripts/accuracy --peer-sweep configs/sweeps/gemm.yaml
kind: sweep
version: 1
problems:
  # square
  - {kernel: gemm, m: 512, n: 512, k: 512,
     configs: {tile: 64x32x128, cluster: 1x2, split_k: 1, raster: m, stages: 8, best: 1}}  # its pick 1
  - {kernel: gemm, m: 1024, n: 1024, k: 1024,
     configs: {tile: 64x128x128, cluster: 2x1, split_k: 1, raster: m, stages: 4, best: 1}}  # its pick 1
  - {kernel: gemm, m: 1536, n: 1536, k: 1536,
     configs: {tile: 128x192x64, cluster: 4x2, split_k: 1, raster: m, stages: 5, best: 1}}  # its pick 1
  - {kernel: gemm, m: 2048, n: 2048, k: 2048,
     configs: {tile: 256x128x64, cluster: 1x2, split_k: 1, raster: m, stages: 4, best: 1}}  # its pick 1
  - {kernel: gemm, m: 3072, n: 3072, k: 3072,
     configs: {tile: 128x192x128, cluster: 2x1, split_k: 1, raster: n, stages: 2, mma_depth: 0, best: 1}}  # its pick 1
  - {kernel: gemm, m: 4096, n: 4096, k: 4096,
     configs: {tile: 256x128x64, cluster: 1x2, split_k: 1, raster: m, stages: 4, best: 1}}  # its pick 1
  - {kernel: gemm, m: 8192, n: 8192, k: 8192,
     configs: {tile: 256x128x64, cluster: 1x2, split_k: 1, raster: m, stages: 4, best: 1}}  # its pick 1
  # short_k
  - {kernel: gemm, m: 8192, n: 8192, k: 256,
     configs: {tile: 256x128x64, cluster: 1x2, split_k: 1, raster: m, stages: 4, best: 1}}  # its pick 1
  - {kernel: gemm, m: 8192, n: 8192, k: 512,
     configs: {tile: 256x128x64, cluster: 1x2, split_k: 1, raster: m, stages: 4, best: 1}}  # its pick 1
  - {kernel: gemm, m: 8192, n: 8192, k: 1024,
     configs: {tile: 256x128x64, cluster: 1x2, split_k: 1, raster: m, stages: 4, best: 1}}  # its pick 1
  - {kernel: gemm, m: 16384, n: 768, k: 768,
     configs: {tile: 256x128x64, cluster: 1x2, split_k: 1, raster: n, stages: 4, best: 1}}  # its pick 1
  - {kernel: gemm, m: 65536, n: 1024, k: 1024,
     configs: {tile: 256x128x64, cluster: 1x2, split_k: 1, raster: n, stages: 4, best: 1}}  # its pick 1
  # prefill
  - {kernel: gemm, m: 512, n: 4096, k: 4096,
     configs: {tile: 128x128x128, cluster: 2x1, split_k: 1, raster: m, stages: 3, best: 1}}  # its pick 1
  - {kernel: gemm, m: 1024, n: 6144, k: 4096,
     configs: {tile: 128x192x128, cluster: 2x1, split_k: 1, raster: m, stages: 2, mma_depth: 0, best: 1}}  # its pick 1
  - {kernel: gemm, m: 2048, n: 4096, k: 14336,
     configs: {tile: 256x128x64, cluster: 1x2, split_k: 1, raster: m, stages: 4, best: 1}}  # its pick 1
  - {kernel: gemm, m: 4096, n: 28672, k: 4096,
     configs: {tile: 256x128x64, cluster: 1x2, split_k: 1, raster: m, stages: 4, best: 1}}  # its pick 1
  - {kernel: gemm, m: 4096, n: 2112, k: 7168,
     configs: {tile: 128x192x128, cluster: 4x1, split_k: 1, raster: n, stages: 2, mma_depth: 0, best: 1}}  # its pick 1
  - {kernel: gemm, m: 2048, n: 10240, k: 8192,
     configs: {tile: 256x128x64, cluster: 1x2, split_k: 1, raster: m, stages: 4, best: 1}}  # its pick 1
  # decode
  - {kernel: gemm, m: 1, n: 4096, k: 4096,
     configs: {tile: 64x32x128, cluster: 1x2, split_k: 1, raster: m, stages: 8, best: 1}}  # its pick 1
  - {kernel: gemm, m: 16, n: 6144, k: 4096,
     configs: {tile: 64x64x64, cluster: 1x4, split_k: 1, raster: m, stages: 8, best: 1}}  # its pick 2
  - {kernel: gemm, m: 16, n: 28672, k: 4096,
     configs: {tile: 64x256x128, cluster: 1x4, split_k: 1, raster: m, stages: 2, mma_depth: 0, best: 1}}  # its pick 1
  - {kernel: gemm, m: 32, n: 4096, k: 14336,
     configs: {tile: 64x32x128, cluster: 1x2, split_k: 1, raster: m, stages: 8, best: 1}}  # its pick 1
  - {kernel: gemm, m: 64, n: 2112, k: 7168,
     configs: {tile: 64x16x128, cluster: 1x2, split_k: 1, raster: m, stages: 8, best: 1}}  # its pick 1
  - {kernel: gemm, m: 128, n: 7168, k: 2048,
     configs: {tile: 128x64x128, cluster: 1x4, split_k: 1, raster: m, stages: 4, best: 1}}  # its pick 1
  - {kernel: gemm, m: 256, n: 6144, k: 4096,
     configs: {tile: 64x192x128, cluster: 2x1, split_k: 1, raster: m, stages: 3, best: 1}}  # its pick 1
  # ragged
  - {kernel: gemm, m: 777, n: 5120, k: 1280,
     configs: {tile: 64x256x128, cluster: 1x2, split_k: 1, raster: m, stages: 2, mma_depth: 0, best: 1}}  # its pick 1
  - {kernel: gemm, m: 1000, n: 3000, k: 2008,
     configs: {tile: 128x192x128, cluster: 2x1, split_k: 1, raster: m, stages: 2, mma_depth: 0, best: 1}}  # its pick 1
  - {kernel: gemm, m: 3000, n: 768, k: 3072,
     configs: {tile: 128x192x64, cluster: 4x2, split_k: 1, raster: m, stages: 5, best: 1}}  # its pick 1
  - {kernel: gemm, m: 4097, n: 4096, k: 4096,
     configs: {tile: 128x256x128, cluster: 1x2, split_k: 1, raster: n, stages: 2, mma_depth: 0, best: 1}}  # its pick 1
  - {kernel: gemm, m: 2304, n: 4352, k: 5120,
     configs: {tile: 256x128x64, cluster: 2x4, split_k: 1, raster: m, stages: 4, best: 1}}  # its pick 1
  # deep_k
  - {kernel: gemm, m: 128, n: 128, k: 16384,
     configs: {tile: 128x64x64, cluster: 1x1, split_k: 11, raster: m, stages: 8, best: 1}}  # its pick 1
  - {kernel: gemm, m: 16, n: 1024, k: 7168,
     configs: {tile: 64x16x128, cluster: 1x4, split_k: 1, raster: m, stages: 8, best: 1}}  # its pick 1
  - {kernel: gemm, m: 768, n: 768, k: 32768,
     configs: {tile: 128x192x64, cluster: 2x2, split_k: 5, raster: m, stages: 5, best: 1}}  # its pick 1
  - {kernel: gemm, m: 1024, n: 2048, k: 16384,
     configs: {tile: 128x128x128, cluster: 2x1, split_k: 1, raster: m, stages: 3, best: 1}}  # its pick 1

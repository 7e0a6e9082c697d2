// Split K within a cluster. A warpgroup's fragments are dealt round-robin to the CTAs that share the tile.
// Each has an inbox, which holds its fragments one after another, each as every sender's sums by rank.

WSMODEL_DEVICE unsigned inbox_address(unsigned slot, int member, int arrival, int sender, int half) {
  return slot + member * inbox_bytes + (arrival * split_k + sender) * fragment_bytes + half * 512 +
         threadIdx.x % 32 * 16;
}

WSMODEL_DEVICE void scatter(const Accumulator& accumulator, unsigned slot, unsigned barrier, int member,
                            int rank_k) {
  constexpr int sharers = cluster_m * cluster_n;
  const unsigned strip = afresh(threadIdx.x) / 32u % 4;
#pragma unroll
  for (int i = 0; i < fragments / 4; ++i) {
    const unsigned fragment = 4 * i + strip;
    const unsigned owner = blockIdx.x % sharers + fragment % split_k * sharers;
#pragma unroll
    for (int half = 0; half < halves; ++half) {
      const Quad sums = quad_of(accumulator, i / (out_wide / 8), i % (out_wide / 8), half);
      asm volatile(
          "st.async.weak.shared::cluster.mbarrier::complete_tx::bytes.v4.f32 [%0], {%1, %2, %3, %4}, [%5];" ::
              "r"(in_peer(inbox_address(slot, member, fragment / split_k, rank_k, half), owner)),
          "f"(sums.value[0]), "f"(sums.value[1]), "f"(sums.value[2]), "f"(sums.value[3]),
          "r"(in_peer(barrier, owner))
          : "memory");
    }
  }
}

WSMODEL_DEVICE Quad add_senders(unsigned slot, int member, int arrival, int half) {
  Quad total = {{-0.0f, -0.0f, -0.0f, -0.0f}};
#pragma unroll
  for (int sender = 0; sender < split_k; ++sender) {
    Quad sums;
    asm volatile("ld.shared.v4.f32 {%0, %1, %2, %3}, [%4];"
                 : "=f"(sums.value[0]), "=f"(sums.value[1]), "=f"(sums.value[2]), "=f"(sums.value[3])
                 : "r"(inbox_address(slot, member, arrival, sender, half)));
#pragma unroll
    for (int i = 0; i < 4; ++i) total.value[i] += sums.value[i];
  }
  return total;
}

WSMODEL_DEVICE void add_and_store(const Epilogue& epilogue, unsigned slot, int member, int rank_k) {
#pragma unroll 2
  for (unsigned arrival = warp_index() % 4; arrival * split_k + rank_k < fragments; arrival += 4) {
    const unsigned fragment = arrival * split_k + rank_k;
    const int band = fragment / 4 / (out_wide / 8), group = fragment / 4 % (out_wide / 8),
              strip = fragment % 4;
    const Quad sums = add_senders(slot, member, arrival, 0);
    const Quad up_sums = gated ? add_senders(slot, member, arrival, 1) : sums;
    epilogue.write(epilogue.outputs(sums, up_sums, band, strip, group), band, strip, group);
  }
}

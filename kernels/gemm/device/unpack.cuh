// Low-bit weights: from a slot, through registers, into wgmma's first operand. Nothing here synchronizes.

// The MMAs of a stage go in groups, each of `group_slices` slices of 16 of K. Two sets of registers take
// turns, so that one group's weights are unpacked while the group before runs.
class Weights {
 public:
  WSMODEL_DEVICE void unpack(unsigned slot, int member, int slab, int band, int part) {
    if (slab == 0 && band == 0 && part == 0) fetch(slot, member, 0, 0);
#pragma unroll
    for (int i = 0; i < group_slices; ++i) {
      const int slice = part * group_slices + i;
      fragments_[set_of(slab, band, part)][i] = weights_of(codes_, slice);
    }
    const int next = slab * bands + band + 1;
    if ((part + 1) * group_slices == 4 && next < slabs * bands)
      fetch(slot, member, next / bands, next % bands);
  }

  WSMODEL_DEVICE void multiply(Accumulator& accumulator, unsigned slot, int slab, int band, int part,
                               bool accumulate) const {
#pragma unroll
    for (int i = 0; i < group_slices; ++i) {
      const int slice = part * group_slices + i;
      wgmma(accumulator[band], fragments_[set_of(slab, band, part)][i],
            operand_descriptor<a_transposed>(slot,
                                             slab * (a_bytes / slabs) + slice * (a_transposed ? 2048 : 32)),
            accumulate || slab > 0 || slice > 0);
    }
  }

 private:
  WSMODEL_DEVICE static int set_of(int slab, int band, int part) {
    return group_slices == 4 ? (slab * bands + band) % 2 : part;
  }

  // A slot holds A, and then for each half of B its bands' codes and its bands' scales.
  WSMODEL_DEVICE void fetch(unsigned slot, int member, int slab, int band) {
    const unsigned half = slot + a_bytes + band / out_bands * (b_bytes / halves), thread = threadIdx.x % 128;
    const int in_half = band % out_bands * team + member;
    const unsigned block = half + (in_half * slabs + slab) * 512 * weight_bits;
    const int group = in_half * stage_groups + slab * stage_groups / slabs;
    codes_ = read_codes(block, half + code_bytes, group, thread);
  }

  Codes codes_;
  uint4 fragments_[2][group_slices];
};

WSMODEL_DEVICE void prefetch(const BandsMap& bands_map) { prefetch(bands_map.map); }

// One box has the same stretch of several bands. What lies beyond an edge lands as zeros, and a zero scale
// makes any code a zero.
template <int BoxRows, int Receivers, bool>
WSMODEL_DEVICE void tma_load(const BandsMap& bands_map, int rows, int row, int line, int batch,
                             unsigned destination, unsigned barrier, unsigned short ranks) {
  if (row >= rows) return;
  if constexpr (Receivers == 1) {
    asm volatile(
        "cp.async.bulk.tensor.4d.shared::cluster.global.mbarrier::complete_tx::bytes"
        " [%0], [%1, {0, %2, %3, %4}], [%5];" ::"r"(destination),
        "l"(&bands_map.map), "r"(line), "r"(row / 64), "r"(batch), "r"(barrier)
        : "memory");
  } else {
    asm volatile(
        "cp.async.bulk.tensor.4d.shared::cluster.global.mbarrier::complete_tx::bytes.multicast::cluster"
        " [%0], [%1, {0, %2, %3, %4}], [%5], %6;" ::"r"(destination),
        "l"(&bands_map.map), "r"(line), "r"(row / 64), "r"(batch), "r"(barrier), "h"(ranks)
        : "memory");
  }
}

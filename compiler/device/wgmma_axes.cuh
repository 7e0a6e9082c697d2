// The layout of wgmma's sums. A warpgroup has bands of 64 rows, and of each a lane has two rows, 8 apart. Of
// every 8 columns it has two neighbours. An axis whose extent is 0 stands for none.

// The warpgroups' own come before it.
constexpr int team_barrier = 15;

template <int Extent>
struct Rows {
  static constexpr int extent = Extent, band_step = 64 * row_warpgroups, together = 2;
  static constexpr int count = Extent == 0 ? 1 : 2 * ceil_div(Extent, band_step);
  static constexpr bool is_padded = Extent % band_step != 0;
  // The bits of a lane's number that tell rows apart, and the warps that have different ones.
  static constexpr int lanes = 0x1C, parts = 4 * row_warpgroups;

  WSMODEL_DEVICE static int part(unsigned thread) {
    return thread / 128 / column_warpgroups * 4 + thread / 32 % 4;
  }
  WSMODEL_DEVICE static int index(unsigned thread, int i) {
    return part(thread) * 16 + thread % 32 / 4 + (i % 2 * 8 + i / 2 * band_step);
  }
};

// They are shared among the CTAs of a program, and then among each one's warpgroups.
template <int Extent>
struct Columns {
  static constexpr int lanes = 3, parts = cluster_n * column_warpgroups;
  static constexpr int extent = Extent, width = ceil_div(Extent, 8 * parts) * 8;
  static constexpr int count = Extent == 0 ? 1 : width / 4, run = Extent == 0 ? 1 : 2;
  static constexpr bool is_padded = width * parts != Extent;

  WSMODEL_DEVICE static int part(unsigned thread) {
    return blockIdx.x % cluster_n * column_warpgroups + thread / 128 % column_warpgroups;
  }
  WSMODEL_DEVICE static int index(unsigned thread, int j) {
    return part(thread) * width + thread % 4 * 2 + (j % 2 + j / 2 * 8);
  }
};

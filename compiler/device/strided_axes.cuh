// The layout of a kernel with no large dot. Neighbouring threads have neighbouring runs of a row, and the
// threads that a row leaves over have the next rows. An axis whose extent is 0 stands for none.

constexpr int team_barrier = 1;

template <int Extent>
struct Rows {
  static constexpr int extent = Extent, step = team_threads / column_threads, together = 1;
  static constexpr int count = Extent == 0 ? 1 : ceil_div(Extent, step);
  static constexpr bool is_padded = Extent % step != 0;
  // The bits of a lane's number that tell rows apart, and the warps that have different ones.
  static constexpr int lanes = 31 & -column_threads, parts = team_threads / greatest(32, column_threads);

  WSMODEL_DEVICE static int part(unsigned thread) { return thread / greatest(32, column_threads); }
  WSMODEL_DEVICE static int index(unsigned thread, int i) { return thread / column_threads + i * step; }
};

template <int Extent>
struct Columns {
  static constexpr int extent = Extent, step = run_length * column_threads,
                       run = Extent == 0 ? 1 : run_length;
  static constexpr int count = Extent == 0 ? 1 : ceil_div(Extent, step) * run;
  static constexpr bool is_padded = Extent % step != 0;
  static constexpr int lanes = 31 & (column_threads - 1), parts = ceil_div(column_threads, 32);

  WSMODEL_DEVICE static int part(unsigned thread) { return thread % column_threads / 32; }
  WSMODEL_DEVICE static int index(unsigned thread, int j) {
    return thread % column_threads * run + (j % run + j / run * step);
  }
};

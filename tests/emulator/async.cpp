#include <algorithm>
#include <bit>
#include <cstring>

#include "tests/emulator/cluster.h"

// mbarriers, cp.async and TMA. A load's destination holds NaN from its issue until it lands, and a store
// reads its source only when a wait forces it to.

namespace wsmodel::emulator {
namespace {

std::int64_t as_int(Word value) { return static_cast<std::int32_t>(value); }

void run_all(std::vector<Deferred>& work) {
  for (const Deferred& each : std::exchange(work, {})) each();
}

bool try_wait(Warp& warp, const Instruction& i) {
  const auto is_here = [&](const Thread* lane) {
    return &lane->cluster.launch.module.code[lane->next] == &i;
  };
  for (Thread* lane : warp.active()) {
    if (!is_here(lane)) continue;
    if (lane->cluster.mbarrier(lane->get(i.operands[1])).phase == lane->get(i.operands[2]) % 2) return false;
    lane->set(i.operands[0], 1);
  }
  return true;
}

void copy_async(Thread& t, const Instruction& i) {
  const std::size_t bytes = i.operands[2].constant;
  const std::size_t real = i.operands.size() > 3 ? as_int(t.get(i.operands[3])) : bytes;
  unsigned char* const to = t.cluster.shared(t.get(i.operands[0]), bytes, bytes);
  const unsigned char* const from = real > 0 ? t.cluster.global(t.get(i.operands[1]), real, bytes) : to;
  std::memset(to, 0xFF, bytes);
  t.copies.emplace_back([=] { std::memset(to, 0, bytes), std::memmove(to, from, real); });
}

void arrive_on_landing(Thread& t, const Instruction& i) {
  // Earlier copies that another arrival waits for come first.
  t.cluster.defer(
      [&t, address = t.get(i.operands[0])] { run_all(t.copies), t.cluster.mbarrier(address).change(1, 0); });
}

void store_async(Thread& t, const Instruction& i) {
  unsigned char* const to = t.cluster.shared(t.get(i.operands[0]) & 0xFFFF'FFFF, 4, 4);
  t.cluster.defer([to, &cluster = t.cluster, word = t.get(i.operands[1]), barrier = t.get(i.operands[2])] {
    std::memcpy(to, &word, 4);
    cluster.mbarrier(barrier).change(0, -4);
  });
}

void copy_bulk(Thread& t, const Instruction& i) {
  const auto bytes = static_cast<std::size_t>(as_int(t.get(i.operands[2])));
  if (bytes == 0 || bytes % 16 != 0) throw Fault("a bulk copy's size is no multiple of 16");
  unsigned char* const to = t.cluster.shared(t.get(i.operands[0]), bytes, 16);
  const unsigned char* const from = t.cluster.global(t.get(i.operands[1]), bytes, 16);
  std::memset(to, 0xFF, bytes);
  t.cluster.defer([=, &cluster = t.cluster, barrier = t.get(i.operands[3])] {
    std::memcpy(to, from, bytes);
    cluster.mbarrier(barrier).change(0, -static_cast<std::int64_t>(bytes));
  });
}

/// A box of a tensor, and its place in shared memory.
struct Box {
  Box(Thread& t, const Operand& tensor, Word shared_address)
      : cluster(&t.cluster), address(shared_address & 0xFFFF'FFFF) {
    std::memcpy(&map, std::bit_cast<const void*>(t.get(tensor.list[0])), sizeof map);
    for (const Operand& coordinate : tensor.list[1].list) corner.push_back(as_int(t.get(coordinate)));
    if (corner.size() != map.rank) throw Fault("the tensor map has another rank");
    if (corner[0] * static_cast<std::int64_t>(map.strides[0]) % 16 != 0)
      throw Fault("a box starts at no multiple of 16 B");
    for (std::size_t d = 0; d < map.rank; ++d) elements *= map.box.at(d);
    cluster->shared(address, bytes(), 128);
  }
  [[nodiscard]] std::size_t bytes() const { return elements * map.strides[0]; }

  /// Gives `action` each element in shared memory, and in global memory unless it lies outside the tensor.
  template <class Action>
  void for_each(const Action& action) const {
    const std::size_t size = map.strides[0];
    for (std::size_t element = 0; element < elements; ++element) {
      Word global = map.base;
      bool is_inside = true;
      for (std::size_t d = 0, rest = element; d < map.rank; rest /= map.box.at(d++)) {
        const Word index = corner[d] + rest % map.box.at(d);
        is_inside &= index < map.extents.at(d);
        global += index * map.strides.at(d);
      }
      const Word plain = address + element * size;
      action(cluster->shared(plain ^ (plain >> 7) % (map.swizzle_bytes / 16) << 4, size, size),
             is_inside ? cluster->global(global, size, size) : nullptr, size);
    }
  }

  Cluster* cluster;
  Word address;
  TensorMap map{};
  std::vector<std::int64_t> corner;
  std::size_t elements = 1;
};

void load_box(Thread& t, const Instruction& i) {
  const Word receivers = i.has("multicast::cluster") ? t.get(i.operands[3]) & 0xFFFF : Word{1} << t.cta.rank;
  for (Word rank = 0; rank < 16; ++rank) {
    if ((receivers >> rank & 1) == 0) continue;
    const auto in_receiver = [&](const Operand& operand) {
      return (t.get(operand) & 0xFF'FFFF) | rank << 24;
    };
    const Box box(t, i.operands[1], in_receiver(i.operands[0]));
    box.for_each([](unsigned char* own, unsigned char* /*global*/, std::size_t size) {
      std::memset(own, 0xFF, size);
    });
    t.cluster.defer([box, barrier = in_receiver(i.operands[2])] {
      bool is_outside = true;
      box.for_each([&](unsigned char* own, unsigned char* global, std::size_t size) {
        is_outside &= global == nullptr;
        global != nullptr ? std::memcpy(own, global, size) : std::memset(own, 0, size);
      });
      // A GPU touches the map's base for a box of nothing but zeros, and faults if that is no valid address.
      if (is_outside) std::ignore = box.cluster->global(box.map.base, 1, 16);
      box.cluster->mbarrier(barrier).change(0, -static_cast<std::int64_t>(box.bytes()));
    });
  }
}

void store_box(Thread& t, const Instruction& i) {
  const Box box(t, i.operands[0], t.get(i.operands[1]));
  if (std::ranges::min(box.corner) < 0) throw Fault("a stored box starts outside its tensor");
  if (i.has("reduce") && box.map.added.kind == 0) throw Fault("the emulator adds only reals");
  t.stores.back().emplace_back([box, adds = i.has("reduce")] {
    box.for_each([&](unsigned char* own, unsigned char* global, std::size_t size) {
      if (global == nullptr) return;
      Word value = 0;
      Word old = 0;
      std::memcpy(&value, own, size), std::memcpy(&old, global, size);
      if (const Type type = box.map.added; adds)
        value = bits_of(real_of(old, type) + real_of(value, type), type);
      std::memcpy(global, &value, size);
    });
  });
}

void wait_for_stores(Thread& t, const Instruction& i) {
  for (; t.stores.size() - 1 > i.operands[0].constant; t.stores.pop_front()) run_all(t.stores.front());
}

OfThread of_copy(const Instruction& own) {
  if (own.has("reduce") && !(own.has("tensor") && own.has("add"))) return nullptr;
  if (own.has("prefetch")) return [](Thread& /*t*/, const Instruction& /*i*/) {};
  if (own.has("mbarrier") && own.has("noinc")) return arrive_on_landing;
  if (own.has("wait_all")) return [](Thread& t, const Instruction& /*i*/) { run_all(t.copies); };
  if (!own.has("bulk")) return own.has("cg") || own.has("ca") ? copy_async : nullptr;
  if (own.has("commit_group")) return [](Thread& t, const Instruction& /*i*/) { t.stores.emplace_back(); };
  if (own.has("wait_group")) return wait_for_stores;
  return own.has("bulk_group") ? store_box : own.has("tensor") ? load_box : copy_bulk;
}

}  // namespace

void bind_async(Instruction& own) {
  if (own.name == "cp") own.of_thread = of_copy(own);
  if (own.name == "st" && own.has("async") && own.has("b32") && !own.has("v4")) own.of_thread = store_async;
  if (own.name != "mbarrier") return;
  if (own.has("try_wait")) own.of_warp = try_wait;
  if (own.has("init")) {
    own.of_thread = [](Thread& t, const Instruction& i) {
      const auto count = static_cast<int>(t.get(i.operands[1]));
      t.cluster.mbarrier(t.get(i.operands[0])) = {count, count};
    };
  }
  if (own.has("expect_tx") && !own.has("arrive")) {
    own.of_thread = [](Thread& t, const Instruction& i) {
      t.cluster.mbarrier(t.get(i.operands[0])).change(0, as_int(t.get(i.operands[1])));
    };
  }
  if (own.has("arrive")) {
    own.of_thread = [](Thread& t, const Instruction& i) {
      t.cluster.mbarrier(t.get(i.operands[1]))
          .change(1, i.has("expect_tx") ? as_int(t.get(i.operands[2])) : 0);
    };
  }
}

}  // namespace wsmodel::emulator

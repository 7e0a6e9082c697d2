#include "tests/emulator/cluster.h"

#include <algorithm>
#include <bit>

namespace wsmodel::emulator {
namespace {

constexpr unsigned rank_shift = 24;

void check_alignment(Word address, std::size_t alignment) {
  if (address % alignment != 0) throw Fault("an address is no multiple of " + std::to_string(alignment));
}

}  // namespace

void Mbarrier::change(int arrivals, std::int64_t more_bytes) {
  pending -= arrivals, bytes += more_bytes;
  if (pending < 0) throw Fault("an mbarrier has more arrivals than it counts");
  if (pending == 0 && bytes == 0) pending = count, phase ^= 1;
}

Thread::Thread(Cluster& its_cluster, Cta& its_cta, unsigned index)
    // A register that nothing has written holds a NaN.
    : cluster(its_cluster),
      cta(its_cta),
      registers(cluster.launch.module.registers, 0x7FFFFFFF),
      local(cluster.launch.module.local_bytes) {
  registers[ThreadIndex] = index;
  registers[BlockIndex] = cluster.first_cta + cta.rank;
  registers[BlockSize] = cluster.launch.threads;
  registers[GridSize] = cluster.launch.ctas;
  registers[Parameters] = std::bit_cast<Word>(cluster.launch.parameters);
  registers[SharedBase] = cta.rank << rank_shift | Cluster::smem_start;
  registers[LocalBase] = std::bit_cast<Word>(local.data());
}

std::vector<Thread*> Warp::active() {
  std::vector<Thread*> all;
  for (Thread& lane : lanes) {
    if (!lane.has_exited) all.push_back(&lane);
  }
  return all;
}

Cluster::Cluster(const Launch& its_launch, unsigned index, std::mt19937& its_random)
    : launch(its_launch), first_cta(index * launch.cluster), random(its_random) {
  for (unsigned rank = 0; rank < launch.cluster; ++rank) {
    Cta& cta = ctas.emplace_back(Cta{rank, std::vector<unsigned char>(launch.smem_bytes, 0xFF)});
    for (unsigned first = 0; first < launch.threads; first += 32, ++cta.running_warps) {
      Warp& warp = warps_.emplace_back();
      warp.index = first / 32;
      warp.lanes.reserve(32);
      for (unsigned lane = 0; lane < 32; ++lane) warp.lanes.emplace_back(*this, cta, first + lane);
    }
  }
}

unsigned char* Cluster::shared(Word address, std::size_t bytes, std::size_t alignment) {
  const auto rank = static_cast<unsigned>(address) >> rank_shift;
  const unsigned offset = static_cast<unsigned>(address) % (1 << rank_shift) - smem_start;
  if (rank >= ctas.size() || offset + bytes > launch.smem_bytes)
    throw Fault("an access lies outside shared memory");
  if (ctas[rank].running_warps == 0) throw Fault("an access goes to a CTA that has exited");
  check_alignment(offset, alignment);
  return &ctas[rank].smem[offset];
}

unsigned char* Cluster::global(Word address, std::size_t bytes, std::size_t alignment) const {
  const auto after = launch.allocations.upper_bound(address);
  const auto holds_it = [&](const std::vector<unsigned char>& each) {
    return address - std::bit_cast<Word>(each.data()) + bytes <= each.size();
  };
  if ((after == launch.allocations.begin() || address + bytes > std::prev(after)->second) &&
      std::ranges::none_of(launch.module.constants, holds_it))
    throw Fault("an access lies outside every tensor");
  check_alignment(address, alignment);
  return std::bit_cast<unsigned char*>(address);
}

Mbarrier& Cluster::mbarrier(Word address) {
  shared(address, 8, 8);
  return ctas[static_cast<unsigned>(address) >> rank_shift].mbarriers[address % (1 << rank_shift)];
}

bool Cluster::advance(Warp& warp) {
  const std::vector<Instruction>& code = launch.module.code;
  const Instruction* current = nullptr;
  bool has_moved = false;
  try {
    for (Thread& lane : warp.lanes) {
      while (!lane.has_exited) {
        current = &code[lane.next];
        const bool runs = lane.get(current->guard) != 0;
        if (runs && current->of_warp != nullptr) break;
        if (runs && current->of_thread == nullptr) throw Fault("the emulator lacks this instruction");
        ++lane.next, has_moved = true;
        if (runs) current->of_thread(lane, *current);
      }
    }
    const std::vector<Thread*> active = warp.active();
    if (active.empty()) {
      --warp.lanes[0].cta.running_warps;
      if (std::ranges::any_of(warp.lanes, [](const Thread& lane) {
            return std::ranges::any_of(lane.stores, [](const auto& group) { return !group.empty(); });
          }))
        throw Fault("a thread exits before its bulk stores have read shared memory");
      return true;
    }
    // Lanes that wait for an mbarrier need not all be there, so those go first.
    const auto waiting =
        std::ranges::find_if(active, [&](Thread* lane) { return code[lane->next].name == "mbarrier"; });
    const std::size_t at = (waiting != active.end() ? *waiting : active[0])->next;
    current = &code[at];
    if (waiting == active.end() &&
        std::ranges::any_of(active, [&](Thread* lane) { return code[lane->next].text != current->text; }))
      throw Fault("the lanes of a warp have parted ways");
    if (!current->of_warp(warp, *current)) return has_moved;
    for (Thread* lane : active)
      lane->next += static_cast<std::size_t>(waiting == active.end() || lane->next == at);
    return true;
  } catch (const Fault& fault) {
    throw Fault(std::string(fault.what()) + ", in warp " + std::to_string(warp.index) + " at " +
                (current != nullptr ? current->text : ""));
  }
}

void Cluster::finish_some_work() {
  std::swap(deferred_[random() % deferred_.size()], deferred_.back());
  const Deferred work = std::move(deferred_.back());
  deferred_.pop_back();
  work();
}

void Cluster::report_deadlock() {
  std::string text = "a deadlock:";
  for (Warp& warp : warps_) {
    if (const std::vector<Thread*> active = warp.active(); !active.empty())
      text +=
          " warp " + std::to_string(warp.index) + " at instruction " + std::to_string(active[0]->next) + ";";
  }
  throw Fault(text);
}

void Cluster::run() {
  std::vector<Warp*> running;
  running.reserve(warps_.size());
  for (Warp& warp : warps_) running.push_back(&warp);
  // Some clusters land their loads at once, and others only when nothing else can go on.
  const unsigned patience = 1U << random() % 12;
  while (!running.empty()) {
    std::ranges::shuffle(running, random);
    bool has_moved = false;
    for (Warp* warp : running) {
      // A warp that runs on for long gets as far ahead of the others as the kernel lets it.
      for (unsigned turns = 1U << random() % 8; turns > 0 && !warp->active().empty() && advance(*warp);
           --turns) {
        has_moved = true;
        if (!deferred_.empty() && random() % patience == 0) finish_some_work();
      }
    }
    std::erase_if(running, [](Warp* warp) { return warp->active().empty(); });
    if (!has_moved) deferred_.empty() ? report_deadlock() : finish_some_work();
  }
  while (!deferred_.empty()) finish_some_work();
}

}  // namespace wsmodel::emulator

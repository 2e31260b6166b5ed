// The workload as _machine.py hands it over, and the log of its run.
#pragma once

#include <cstdint>

struct Launch {  // spec.workload.LAUNCH
  uint32_t x, y, z, threads, registers, shared;
};
struct LogRow {  // spec.result.LOG
  uint32_t launch, block, sm;
  int64_t start, end;
};
struct SpawnRow {  // _spawns.py's row
  uint32_t cycle, kind, command;
  int64_t asked, taken, resumed;
};
// Each transfer is one more launch, of one block. Timed SMs' launches from the device follow those.
struct Work {
  const Launch* launches;
  const int64_t* first_block;
  const uint32_t *cycles, *shares;
  LogRow* log;  // Room for one row more than there are blocks, so that a double dispatch shows.
  SpawnRow* spawns;
  const int64_t* first_spawn;  // Of each block, and then the count. Null if none spawns.
  // For timed blocks that may start early, or null: each one's cycles before its first store, and the
  // blocks whose output it reads, which begin at `first_real`.
  const uint32_t* first_store;
  const int64_t* first_real;
  const uint32_t* real;
  uint64_t launch_count, first_transfer, first_device;
};

class Log {
 public:
  static constexpr uint32_t NO_BLOCK = UINT32_MAX;
  uint64_t dispatched = 0, retired = 0;
  int64_t last_retirement = 0;

  explicit Log(const Work& work) : work_(work) {}

  bool log_is_full() const { return int64_t(dispatched) > work_.first_block[work_.launch_count]; }

 protected:
  // A block that the workload lacks is logged as NO_BLOCK, for the checker to report.
  LogRow as_row(uint32_t launch, uint32_t x, uint32_t y, uint32_t z, uint32_t sm,
                int64_t start) const {
    uint32_t block = NO_BLOCK;
    if (launch < work_.launch_count) {
      const Launch& grid = work_.launches[launch];
      if (x < grid.x && y < grid.y && z < grid.z) block = (z * grid.y + y) * grid.x + x;
    }
    return {launch, block, sm, start, start};
  }

  LogRow& add_row(LogRow row) { return work_.log[dispatched++] = row; }

  Work work_;
};

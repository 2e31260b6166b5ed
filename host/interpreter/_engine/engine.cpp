// What Python calls.
#include <cxxabi.h>

#include <cfenv>
#include <cstdio>
#include <cstdlib>
#include <map>
#include <new>

#include "family.h"

namespace gridloom {
namespace {

std::map<std::string, Operation>& operations() {
  static std::map<std::string, Operation> by_name;
  return by_name;
}

// The arrays last until the next call.
struct Status {
  enum State : u32 { running, done, failed, out_of_memory };
  State state;
  u32 report_count;  // warnings, and then the error if it failed
  const Report* reports;
  u64 finished, instructions;
  const char* printed;
  u64 printed_bytes;
  const Box* boxes;
  u64 box_count;
  const u32 *cycles, *work, *first_store;
  u64 blocks;
  const Grid* grids;
  u64 grid_count;
  const Spawn* spawns;
  u64 spawn_count;
};

}  // namespace

Operations::Operations(std::initializer_list<Entry> entries, const char* suffix) {
  for (const Entry& entry : entries)
    operations().emplace(std::string(entry.name) + suffix, entry.operation);
}

}  // namespace gridloom

using namespace gridloom;

#pragma GCC visibility push(default)
extern "C" {

const Operation* find_operation(const char* name) {
  auto found = operations().find(name);
  return found == operations().end() ? nullptr : &found->second;
}

int demangle(const char* symbol, char* name, int room) {
  char* whole = abi::__cxa_demangle(symbol, nullptr, nullptr, nullptr);
  bool fits = whole && std::snprintf(name, room, "%s", whole) < room;
  std::free(whole);
  return fits;
}

Family* create_engine() { return new Family(); }

void destroy_engine(Family* family) { delete family; }

// Starts a launch if there is a request, and runs it for a while.
void advance(Family* family, const Program* program, const Request* request, Status* status) {
  // Another library in the process may have set the processor to flush subnormal numbers.
  std::fenv_t environment;
  std::fegetenv(&environment);
  std::fesetenv(FE_DFL_ENV);
  Status::State state;
  family->reports.clear();
  try {
    if (request) family->start(*program, *request);
    state = family->advance() ? Status::done : Status::running;
  } catch (const Report& error) {
    family->reports.push_back(error);
    state = Status::failed;
  } catch (const std::bad_alloc&) {
    state = Status::out_of_memory;
  }
  std::fesetenv(&environment);
  *status = {state,
             u32(family->reports.size()),
             family->reports.data(),
             family->finished,
             family->instructions,
             family->printed.data(),
             family->printed.size(),
             family->boxes.data(),
             family->boxes.size(),
             family->cycles.data(),
             family->work.data(),
             family->first_store.data(),
             family->blocks,
             family->grids.data(),
             family->grids.size(),
             family->spawns.data(),
             family->spawns.size()};
}
}
#pragma GCC visibility pop

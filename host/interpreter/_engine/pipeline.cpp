// The pipeline model's issue: a block's start and end, fetching, arithmetic and branches.
#include <cmath>

#include "family.h"

namespace gridloom {
namespace {

constexpr u32 piece_bytes = 256, piece_instructions = 32, piece_lines = 16;  // spec/gpu.py

double cube(double x) { return x * x * x; }

// How long some like blocks take together. They get in each other's way before their work fills the
// SM, so this rounds off the corner of max(cycles, blocks * work).
u64 crowded(double cycles, double work, double blocks) {
  return std::llround(std::cbrt(cube(cycles) + cube(blocks * work) - cube(work)));
}

}  // namespace

void Pipeline::start(Block& block) {
  Launch& launch = *block.launch;
  const Machine& machine = *(machine_ = launch.request.machine);
  lanes_ = std::clamp(machine.lanes, 4u, warp_size);
  beats_ = warp_size / std::min(machine.lanes, warp_size);
  sharers_ = std::min<u64>(machine.sms, launch.blocks);
  for (Calendar* calendar : {&port_, &unit_, &misses_, &lock_}) calendar->clear();
  reads_ = writes_ = 0;
  sets_.assign(machine.l1_bytes / (4 * lanes_), {});

  u32 warps = block.warps.size();
  u64 pages = (block.shared.size() + machine.shared_page - 1) / machine.shared_page;
  u32 by_shared = pages ? machine.shared_per_sm / machine.shared_page / pages : ~0u;
  room_ = std::clamp(std::min(machine.warps_per_sm / warps, by_shared), 1u, machine.blocks_per_sm);
  resident_ = std::min<u64>(room_, (launch.blocks + machine.sms - 1) / machine.sms);
  code_ = &launch.family->code_caches;
  code_->entries.resize(machine.sms * (machine.code_cache_bytes / piece_bytes));
  code_->descriptors.resize(machine.sms);
  number_ = code_->blocks++;
  wave_ = code_->waves += block.number % (machine.sms * resident_) == 0;

  u64 begin = machine.block_cycles + warps * machine.warp_cycles + pages;
  if (!block.number) code_->descriptor_bytes += (launch.request.argument_bytes + 31) & ~15;
  u32 piece = (code_->descriptor_bytes - 1) / piece_bytes;
  if (CodeCaches::Entry& entry = code_->descriptors[number_ % machine.sms]; lacks(entry, piece)) {
    entry = {piece, wave_, number_};
    begin += trip() + piece_lines;
  }
  for (Warp& warp : block.warps) warp.timeline.clock = begin;
}

void Pipeline::issue(Warp& warp, const Step& step) {
  const Cost& cost = warp.launch->request.costs[&step - warp.launch->program.steps];
  Timeline& timeline = warp.timeline;
  Cursor& cursor = warp.cursor;
  if (cursor.lanes && cursor.lanes != warp.lanes) branch(warp, 0);  // a `join`
  cursor.lanes = warp.lanes;

  u64 at = timeline.all_ready(step);
  if (!cost.instructions) return timeline.deliver_all(step, at);
  fetch(warp, cost.position);
  fetch(warp, cost.position + cost.instructions - 1);
  at = std::max(at, timeline.clock);
  at = cost.kind >= Cost::load ? access(warp, step, cost, at) : compute(warp, cost, at);
  timeline.deliver_all(step, at);
}

// Gives the cycle in which an instruction issues.
u64 Pipeline::occupy(Warp& warp, u64 at) {
  Cursor& cursor = warp.cursor;
  u64 end = port_.take(at, beats_);
  cursor.paced = std::max(cursor.paced, warp.timeline.clock);
  cursor.paced += std::max(beats_, machine_->alu_latency);
  cursor.issued = std::max(cursor.issued, end);
  return end - beats_;
}

// Blocks of one wave run side by side, so none of them finds what another has fetched.
bool Pipeline::lacks(const CodeCaches::Entry& entry, u32 piece) const {
  return entry.piece != piece || (entry.wave == wave_ && entry.block != number_);
}

void Pipeline::fetch(Warp& warp, u32 position) {
  Cursor& cursor = warp.cursor;
  u32 piece = position / piece_instructions, size = machine_->code_cache_bytes / piece_bytes;
  if (piece == cursor.code) return;
  cursor.code = piece;
  CodeCaches::Entry& entry = code_->entries[number_ % machine_->sms * size + piece % size];
  u64& clock = warp.timeline.clock;
  if (lacks(entry, piece)) {
    u64 now = std::max(cursor.paced, clock), wait = trip() + piece_lines;
    entry = {piece, wave_, number_, now + wait};
    cursor.issued = std::max(cursor.issued, now) + wait;
  }
  if (entry.block == number_) clock = std::max(clock, entry.arrival);
}

// It follows the rest of its basic block, and the next one follows it.
void Pipeline::branch(Warp& warp, u64 at) {
  Cursor& cursor = warp.cursor;
  at = occupy(warp, std::max({at, cursor.issued, cursor.paced, warp.timeline.clock}));
  warp.timeline.clock = at + beats_ + machine_->branch_latency;
  cursor.lanes = 0;
}

u64 Pipeline::compute(Warp& warp, const Cost& cost, u64 at) {
  const Machine& machine = *machine_;
  const u32 latencies[] = {machine.alu_latency, machine.float_latency};
  u32 count = cost.instructions - cost.control;
  if (cost.kind == Cost::shuffle) {
    // The source lane does not depend on the value.
    for (; count > 2; --count) occupy(warp, warp.timeline.clock);
    u64 put = occupy(warp, at);
    unit_.take(put, warp_size / 4);
    return unit_.take(occupy(warp, put), beats_) + machine.shared_latency;
  }
  if (cost.kind == Cost::fence) warp.timeline.drain();
  for (u32 done = 0; done < count; ++done) {
    at = occupy(warp, at);
    if (cost.kind == Cost::slow) at += machine.slow_latency;
    else at += latencies[cost.kind == Cost::routine ? done % 2 : cost.kind == Cost::floating];
  }
  if (cost.control) branch(warp, at);
  return at;
}

Duration Pipeline::finish(Block& block) {
  u64 slowest = 0;
  for (Warp& warp : block.warps) {
    // The SM ends each warp with a fence.
    u64 at = occupy(warp, std::max(warp.timeline.clock, warp.cursor.issued));
    slowest = std::max({slowest, unit_.take(at, beats_), warp.timeline.drained});
  }
  u64 work = std::max({port_.total(), unit_.total(), std::max(reads_, writes_) * sharers_});
  slowest = std::max(slowest, work);
  // An SM's blocks hold the lock together, and the other SMs wait for as long.
  double locked = double(lock_.total()) / slowest;
  work = std::max<u64>(work, locked * sharers_ * std::max(work, slowest / resident_));
  return {slowest, room_ > 1 ? crowded(std::max(slowest, work), work, room_) / room_ : work};
}

}  // namespace gridloom

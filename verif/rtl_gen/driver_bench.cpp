// The generated scheduler or GPU under Verilator, behind the C driver's two callbacks.
//
// For the scheduler, block x of launch n runs for cycles[first_block[n] + x], and retires with
// `status`. For the GPU, a transfer only leaves its `parameters`.
#include <cstdint>
#include <cstring>
#include <deque>
#include <map>

#include "Vtop.h"
#include "verilated.h"

struct Row {  // spec.result.LOG
    uint32_t launch, block, sm;
    int64_t start, end;
};

struct World {  // shared with the test
    uint8_t* memory;
    const uint32_t *cycles, *first_block;
    Row* log;
    uint32_t address, size, log_size, rows, status, parameters, misuses, irq;
};

namespace {
constexpr uint32_t DOORBELL = 0x28, CONTROL = 0x10;
struct Beat {
    uint32_t id, address;
    bool last;
};

VerilatedContext context;
Vtop* top;
int64_t now;
std::deque<Beat> beats;
std::deque<uint32_t> responses;
std::multimap<int64_t, uint32_t> running;

uint8_t* at(World& world, uint32_t address) {
    const bool inside = address - world.address < world.size;
    world.misuses += !inside;
    return world.memory + (inside ? address - world.address : 0);
}

void tick(World& world) {
    auto& t = *top;
    t.m_axi_arready = t.m_axi_awready = t.m_axi_wready = 1;
    t.m_axi_rresp = t.m_axi_bresp = 0;
    if ((t.m_axi_rvalid = !beats.empty())) {
        t.m_axi_rid = beats.front().id, t.m_axi_rlast = beats.front().last;
        std::memcpy(t.m_axi_rdata.data(), at(world, beats.front().address), 16);
        beats.pop_front();
    }
    if ((t.m_axi_bvalid = !responses.empty())) t.m_axi_bid = responses.front(), responses.pop_front();
    const bool ends = !running.empty() && running.begin()->first <= now;
#if IS_GPU
    t.transfer_ready = 1;
    if ((t.transferred_valid = ends)) t.transferred_tag = running.begin()->second;
#else
    t.dispatch_ready = 1;
#if HAS_SEER
    t.squash_valid = 0;
#endif
    if ((t.retire_valid = ends)) t.retire_tag = running.begin()->second, t.retire_status = world.status;
#endif
    t.clk = 0, t.eval();

    if (!t.rst) {
        for (uint32_t n = 0; t.m_axi_arvalid && n <= t.m_axi_arlen; n++)
            beats.push_back({t.m_axi_arid, (t.m_axi_araddr & ~15u) + 16 * n, n == t.m_axi_arlen});
        if (t.m_axi_awvalid) {
            const auto* data = reinterpret_cast<const uint8_t*>(t.m_axi_wdata.data());
            for (uint32_t n = 0; n < 16; n++)
                if (t.m_axi_wstrb >> n & 1) *at(world, (t.m_axi_awaddr & ~15u) + n) = data[n];
            responses.push_back(t.m_axi_awid);
        }
#if IS_GPU
        if (ends && t.transferred_ready) running.erase(running.begin());
        if (t.transfer_valid) world.parameters = t.transfer_parameters, running.emplace(now, t.transfer_tag);
#else
        if (ends && t.retire_ready) running.erase(running.begin());
        if (t.dispatch_valid && world.rows < world.log_size) {
            const int64_t end = now + world.cycles[world.first_block[t.dispatch_launch] + t.dispatch_x];
            world.log[world.rows++] = {t.dispatch_launch, t.dispatch_x, t.dispatch_sm, now, end};
            world.parameters = t.dispatch_parameters;
            running.emplace(end, t.dispatch_tag);
        }
#endif
    }
    t.clk = 1, t.eval();
    world.irq = t.irq, now++;
}
}  // namespace

extern "C" void bench_power_up(World* world) {
    delete top;
    context.randReset(2);
    top = new Vtop(&context);
    beats.clear(), responses.clear(), running.clear();
    top->s_axil_awvalid = top->s_axil_wvalid = top->s_axil_arvalid = 0;
    top->s_axil_bready = top->s_axil_rready = top->rst = 1;
    tick(*world);
    top->rst = 0;
}

extern "C" uint32_t bench_read(World* world, uint32_t offset) {
    while (!top->s_axil_arready) tick(*world);
    top->s_axil_arvalid = 1, top->s_axil_araddr = offset;
    tick(*world);
    for (top->s_axil_arvalid = 0; !top->s_axil_rvalid;) tick(*world);
    world->misuses += top->s_axil_rresp != 0;
    return top->s_axil_rdata;
}

extern "C" void bench_write(World* world, uint32_t offset, uint32_t value) {
    if (offset == CONTROL) running.clear();
    if (offset == DOORBELL) now = 0, world->rows = 0;
    top->s_axil_awvalid = top->s_axil_wvalid = 1;
    top->s_axil_awaddr = offset, top->s_axil_wdata = value, top->s_axil_wstrb = 15;
    do tick(*world);
    while (!top->s_axil_bvalid);
    top->s_axil_awvalid = top->s_axil_wvalid = 0;
    world->misuses += top->s_axil_bresp != 0;
    tick(*world);
}

/* The half of the driver that uses the registers. */
#include "gridloom_driver.h"

#define FIELD(word, name) (((word) & GRIDLOOM_##name##_MASK) >> GRIDLOOM_##name##_SHIFT)

static uint32_t get(const gridloom_device *device, uint32_t offset)
{
    return device->read ? device->read(device->context, offset) : device->base[offset / 4];
}

static void set(const gridloom_device *device, uint32_t offset, uint32_t value)
{
    if (device->write)
        device->write(device->context, offset, value);
    else
        device->base[offset / 4] = value;
}

static void lower_irq(const gridloom_device *device)
{
    set(device, GRIDLOOM_IRQ_STATUS_OFFSET,
        GRIDLOOM_IRQ_STATUS_DONE_MASK | GRIDLOOM_IRQ_STATUS_ERROR_MASK);
}

static gridloom_result readiness(const gridloom_device *device)
{
    uint32_t status = get(device, GRIDLOOM_STATUS_OFFSET);
    if (status & GRIDLOOM_STATUS_ERROR_MASK)
        return GRIDLOOM_E_FAULT;
    return status & GRIDLOOM_STATUS_READY_MASK ? GRIDLOOM_OK : GRIDLOOM_E_BUSY;
}

static gridloom_result settle(const gridloom_device *device, uint32_t polls)
{
    while (polls--) {
        gridloom_result result = readiness(device);
        if (result != GRIDLOOM_E_BUSY)
            return result;
    }
    return GRIDLOOM_E_TIMEOUT;
}

gridloom_result gridloom_probe(const gridloom_device *device, uint32_t polls)
{
    if (!device->read != !device->write || (!device->read && !device->base))
        return GRIDLOOM_E_ARGUMENT;
    if (get(device, GRIDLOOM_IDENTITY_OFFSET) != GRIDLOOM_IDENTITY_RESET ||
        get(device, GRIDLOOM_VERSION_OFFSET) != GRIDLOOM_VERSION_RESET ||
        get(device, GRIDLOOM_MACHINE_OFFSET) != GRIDLOOM_MACHINE_RESET)
        return GRIDLOOM_E_DEVICE;
{% if is_gpu %}
    if (get(device, GRIDLOOM_SM_OFFSET) != GRIDLOOM_SM_RESET)
        return GRIDLOOM_E_DEVICE;
{% endif %}
{% if has_launcher %}
    if (get(device, GRIDLOOM_LAUNCHER_OFFSET) != GRIDLOOM_LAUNCHER_RESET)
        return GRIDLOOM_E_DEVICE;
{% endif %}
    return settle(device, polls);
}

gridloom_result gridloom_configure(const gridloom_device *device, const gridloom_settings *settings)
{
    gridloom_result result = readiness(device);
    if (result != GRIDLOOM_OK)
        return result;
    set(device, GRIDLOOM_LAUNCH_LATENCY_OFFSET, settings->launch_latency);
    set(device, GRIDLOOM_STALL_LIMIT_OFFSET, settings->stall_limit);
    set(device, GRIDLOOM_LEVEL_BOUND_OFFSET, settings->level_bound);
    set(device, GRIDLOOM_PLACEMENT_OFFSET,
        settings->most_room ? GRIDLOOM_PLACEMENT_MOST_ROOM_MASK : 0);
    set(device, GRIDLOOM_IRQ_ENABLE_OFFSET,
        (settings->irq_on_done ? GRIDLOOM_IRQ_ENABLE_DONE_MASK : 0) |
            (settings->irq_on_error ? GRIDLOOM_IRQ_ENABLE_ERROR_MASK : 0));
    return GRIDLOOM_OK;
}

gridloom_result gridloom_launch(const gridloom_device *device, const gridloom_image *image)
{
    /* The scheduler answers a doorbell that it cannot obey with a bus error, so ask first. */
    gridloom_result result = image->finished ? readiness(device) : GRIDLOOM_E_ARGUMENT;
    if (result != GRIDLOOM_OK)
        return result;
    for (uint32_t n = 0; n < image->counters_used; n++)
        if (image->buffer[image->counters_at + n] != image->buffer[image->counts_at + n])
            return GRIDLOOM_E_ARGUMENT;
    lower_irq(device);
    set(device, GRIDLOOM_COMMAND_ADDRESS_OFFSET, image->command_address);
    set(device, GRIDLOOM_DOORBELL_OFFSET, image->commands);
    return GRIDLOOM_OK;
}

gridloom_result gridloom_wait(const gridloom_device *device, uint32_t polls)
{
    gridloom_result result = settle(device, polls);
    if (result != GRIDLOOM_E_TIMEOUT)
        lower_irq(device);
    /* A reset also leaves the scheduler ready, but only then has it never been busy. */
    if (result == GRIDLOOM_OK && !gridloom_read_counter(device, GRIDLOOM_COUNTER_BUSY_CYCLES))
        return GRIDLOOM_E_RESET;
    return result;
}

gridloom_result gridloom_restart(const gridloom_device *device, uint32_t polls)
{
    set(device, GRIDLOOM_CONTROL_OFFSET, GRIDLOOM_CONTROL_RESTART_MASK);
    /* The old fault shows until the memory has answered all that was asked of it. */
    while (polls--) {
        if (readiness(device) == GRIDLOOM_OK) {
            lower_irq(device);
            return GRIDLOOM_OK;
        }
    }
    return GRIDLOOM_E_TIMEOUT;
}

void gridloom_read_fault(const gridloom_device *device, gridloom_fault *fault)
{
    uint32_t retirement;
    fault->causes = get(device, GRIDLOOM_ERROR_OFFSET);
    retirement = get(device, GRIDLOOM_ERROR_RETIRE_OFFSET);
    fault->tag = FIELD(retirement, ERROR_RETIRE_TAG);
    fault->status = FIELD(retirement, ERROR_RETIRE_STATUS);
}

uint64_t gridloom_read_counter(const gridloom_device *device, gridloom_counter counter)
{
    uint32_t offset = (uint32_t)counter, high = get(device, offset + 4), before, low;
    do {
        before = high;
        low = get(device, offset);
        high = get(device, offset + 4);
    } while (high != before);
    return (uint64_t)high << 32 | low;
}

const char *gridloom_result_text(gridloom_result result)
{
    switch (result) {
    case GRIDLOOM_OK: return "success";
    case GRIDLOOM_E_ARGUMENT: return "a value is out of range, or a call is out of order";
    case GRIDLOOM_E_SHAPE: return "a block can never fit on an SM";
    case GRIDLOOM_E_CYCLE: return "the graph has a cycle";
    case GRIDLOOM_E_SPACE: return "the image's buffer is too small";
    case GRIDLOOM_E_WORKSPACE: return "the workspace is too small";
    case GRIDLOOM_E_NO_DATS: return "this scheduler was generated without DATS";
    case GRIDLOOM_E_DEVICE: return "the registers are not those of this scheduler";
    case GRIDLOOM_E_BUSY: return "the scheduler is not ready for a launch";
    case GRIDLOOM_E_TIMEOUT: return "the polls ran out";
    case GRIDLOOM_E_FAULT: return "the scheduler has stopped with an error";
    case GRIDLOOM_E_NO_MAESTRO: return "this scheduler was generated without BlockMaestro";
    case GRIDLOOM_E_COUNTERS: return "the image was set up with too few counters";
    case GRIDLOOM_E_NO_SEER: return "this scheduler was generated without SEER";
    case GRIDLOOM_E_RESET: return "nothing has run since the last reset, so any launch was lost";
    }
    return "unknown result";
}

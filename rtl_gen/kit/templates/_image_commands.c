/* The half of the driver that builds images.
 *
 * Arrays grow from the start of the buffer and commands from its end, until the image is finished.
 * Until then, a reserved word of each command holds its group.
 */
#include <string.h>

#include "gridloom_driver.h"

#define COMMAND_BYTES GRIDLOOM_GRID_COMMAND_BYTES
#define RECORD_BYTES GRIDLOOM_NODE_RECORD_BYTES
#define LINE_BYTES GRIDLOOM_IMAGE_LINE_BYTES
#define WARP_THREADS 32u
/* A finished image has SETUP and the forks first, and then queue after queue. */
#define HEAD 0u
#define GROUP_OF(queue) ((queue) + 1u)
#define GROUPS GROUP_OF(GRIDLOOM_CONFIG_QUEUES)

#define MOST(name) (GRIDLOOM_##name##_MASK >> GRIDLOOM_##name##_SHIFT)
#define GET(bytes, name) \
    (load((bytes) + 4 * GRIDLOOM_##name##_WORD) >> GRIDLOOM_##name##_SHIFT & MOST(name))
#define PUT(bytes, name, value) \
    merge((bytes) + 4 * GRIDLOOM_##name##_WORD, \
          (uint32_t)(value) << GRIDLOOM_##name##_SHIFT & GRIDLOOM_##name##_MASK)

/* Byte by byte, so that neither the host's byte order nor the buffer's alignment matters. */
static uint32_t load(const uint8_t *at)
{
    return at[0] | (uint32_t)at[1] << 8 | (uint32_t)at[2] << 16 | (uint32_t)at[3] << 24;
}

static void merge(uint8_t *at, uint32_t bits)
{
    for (int i = 0; i < 4; i++)
        at[i] |= (uint8_t)(bits >> 8 * i);
}

static uint64_t units(uint64_t amount, uint32_t unit)
{
    return (amount + unit - 1) / unit;
}

static uint64_t padded(uint64_t bytes)
{
    return units(bytes, GRIDLOOM_IMAGE_ALIGNMENT) * GRIDLOOM_IMAGE_ALIGNMENT;
}

static bool fits(uint64_t warps, uint64_t register_pages, uint64_t shared_pages)
{
    return warps <= GRIDLOOM_CONFIG_WARPS_PER_SM &&
           register_pages * GRIDLOOM_CONFIG_REGISTER_PAGE <= GRIDLOOM_CONFIG_REGISTERS_PER_SM &&
           shared_pages * GRIDLOOM_CONFIG_SHARED_PAGE < GRIDLOOM_CONFIG_SHARED_PER_SM + 1;
}

static bool kernel_fits(const gridloom_kernel *kernel)
{
    return fits(kernel->shape.warps, kernel->shape.register_pages, kernel->shape.shared_pages);
}

gridloom_result gridloom_shape_of(uint32_t threads, uint32_t registers_per_thread,
                                  uint32_t shared_bytes, gridloom_shape *shape)
{
    uint64_t warps = units(threads, WARP_THREADS);
    uint64_t registers = (uint64_t)registers_per_thread * WARP_THREADS;
    uint64_t shared = (uint64_t)shared_bytes + GRIDLOOM_CONFIG_SHARED_RESERVED;
    registers = warps * units(registers, GRIDLOOM_CONFIG_REGISTER_PAGE);
    shared = units(shared, GRIDLOOM_CONFIG_SHARED_PAGE);
    if (threads == 0)
        return GRIDLOOM_E_ARGUMENT;
    if (threads > GRIDLOOM_CONFIG_THREADS_PER_BLOCK || !fits(warps, registers, shared))
        return GRIDLOOM_E_SHAPE;
    *shape = (gridloom_shape){(uint32_t)warps, (uint32_t)registers, (uint32_t)shared};
    return GRIDLOOM_OK;
}

gridloom_result gridloom_image_init(gridloom_image *image, void *buffer, size_t size,
                                    uint32_t address)
{
    uint64_t reach = ((uint64_t)1 << 32) - address, usable = size < reach ? size : reach;
    *image = (gridloom_image){.buffer = buffer, .address = address};
    if ((size && !buffer) || address % GRIDLOOM_IMAGE_ALIGNMENT)
        return GRIDLOOM_E_ARGUMENT;
    image->size = usable - usable % GRIDLOOM_IMAGE_ALIGNMENT;
    return GRIDLOOM_OK;
}

/* The last word, or for WEIGHTS the last of the first line. */
static uint8_t *group_word(uint8_t *command)
{
    bool is_full = GET(command, GRID_COMMAND_OPCODE) == GRIDLOOM_OPCODE_WEIGHTS;
    return command + (is_full ? LINE_BYTES : COMMAND_BYTES) - 4;
}

/* Add a command for which there is room. */
static uint8_t *append(gridloom_image *image, uint32_t group, uint32_t opcode)
{
    uint8_t *command = image->buffer + (image->size - (uint64_t)++image->commands * COMMAND_BYTES);
    memset(command, 0, COMMAND_BYTES);
    PUT(command, GRID_COMMAND_OPCODE, opcode);
    PUT(command, GRID_COMMAND_VERSION, GRIDLOOM_IMAGE_VERSION);
    merge(group_word(command), group);
    return command;
}

/* Take and clear the room for arrays, if there is also room for that many commands of a queue. */
static bool reserve(gridloom_image *image, uint32_t queue, uint64_t commands, uint64_t array_bytes)
{
    bool forks = queue != 0 && !(image->forked >> queue & 1);
    commands += (uint64_t)image->commands + forks;
    image->needed = image->used + array_bytes + padded(commands * COMMAND_BYTES);
    if (image->needed > image->size || commands > MOST(DOORBELL_COMMANDS))
        return false;
    memset(image->buffer + image->used, 0, (size_t)array_bytes);
    image->used += array_bytes;
    if (forks) {
        PUT(append(image, HEAD, GRIDLOOM_OPCODE_FORK), FORK_COMMAND_QUEUE, queue);
        image->forked |= (uint32_t)1 << queue;
    }
    return true;
}

/* A slot serves one queue. Otherwise the order of its launches, which lists rely on, would vary. */
static bool may_take(const gridloom_image *image, uint32_t queue, uint32_t slot)
{
    return slot < GRIDLOOM_CONFIG_LAUNCH_SLOTS &&
           (image->slots[slot].launches == 0 || image->slots[slot].queue == queue);
}

static uint8_t *append_launch(gridloom_image *image, uint32_t queue, uint32_t slot, uint32_t opcode)
{
    uint8_t *command = append(image, GROUP_OF(queue), opcode);
    PUT(command, GRID_COMMAND_SLOT, slot);
    image->slots[slot].queue = queue;
    image->slots[slot].launches++;
    return command;
}

static bool has_blocks(const gridloom_grid *grid)
{
    return grid->x && grid->y && grid->z && grid->y <= MOST(GRID_COMMAND_Y) &&
           grid->z <= MOST(GRID_COMMAND_Z);
}

static gridloom_result check_grid(const gridloom_image *image, uint32_t queue,
                                  const gridloom_grid *grid)
{
    if (image->finished || !has_blocks(grid) || grid->overlap > MOST(GRID_COMMAND_OVERLAP) ||
        !may_take(image, queue, grid->slot) ||
        (image->setup.stamps && grid->kernel.launch >= image->setup.stamps))
        return GRIDLOOM_E_ARGUMENT;
    return kernel_fits(&grid->kernel) ? GRIDLOOM_OK : GRIDLOOM_E_SHAPE;
}

static void put_grid(uint8_t *command, const gridloom_grid *grid)
{
    PUT(command, GRID_COMMAND_OVERLAP, grid->overlap);
    PUT(command, GRID_COMMAND_URGENT, grid->urgent);
    PUT(command, GRID_COMMAND_LAUNCH, grid->kernel.launch);
    PUT(command, GRID_COMMAND_PARAMETERS, grid->kernel.parameters);
    PUT(command, GRID_COMMAND_WARPS, grid->kernel.shape.warps);
    PUT(command, GRID_COMMAND_REGISTER_PAGES, grid->kernel.shape.register_pages);
    PUT(command, GRID_COMMAND_SHARED_PAGES, grid->kernel.shape.shared_pages);
    PUT(command, GRID_COMMAND_X, grid->x);
    PUT(command, GRID_COMMAND_Y, grid->y);
    PUT(command, GRID_COMMAND_Z, grid->z);
}

static void append_grid(gridloom_image *image, uint32_t queue, const gridloom_grid *grid)
{
    put_grid(append_launch(image, queue, grid->slot, GRIDLOOM_OPCODE_GRID), grid);
}

gridloom_result gridloom_image_add_grid(gridloom_image *image, const gridloom_kernel *kernel,
                                        uint32_t x, uint32_t y, uint32_t z)
{
    gridloom_grid grid = {.kernel = *kernel, .x = x, .y = y, .z = z};
    gridloom_result result = check_grid(image, 0, &grid);
    if (result != GRIDLOOM_OK)
        return result;
    if (!reserve(image, 0, 1, 0))
        return GRIDLOOM_E_SPACE;
    append_grid(image, 0, &grid);
    return GRIDLOOM_OK;
}

/* Sort the commands, which lie last first, by group. Give where each group ends. */
static void sort_commands(uint8_t *commands, size_t count, uint32_t end[GROUPS])
{
    uint8_t held[COMMAND_BYTES];
    memset(end, 0, GROUPS * sizeof *end);
    for (size_t n = 0; n < count; n++)
        for (uint32_t g = load(group_word(commands + n * COMMAND_BYTES)) + 1; g < GROUPS; g++)
            end[g]++;
    for (size_t n = count; n--;) {
        uint8_t *word = group_word(commands + n * COMMAND_BYTES);
        uint32_t place = end[load(word)]++;
        merge(memset(word, 0, 4), place);
    }
    for (size_t n = 0, place; n < count; n++) {
        uint8_t *command = commands + n * COMMAND_BYTES;
        while ((place = load(group_word(command))) != n) {
            memcpy(held, command, COMMAND_BYTES);
            memcpy(command, commands + place * COMMAND_BYTES, COMMAND_BYTES);
            memcpy(commands + place * COMMAND_BYTES, held, COMMAND_BYTES);
        }
        memset(group_word(command), 0, 4);
    }
}

gridloom_result gridloom_image_finish(gridloom_image *image)
{
    size_t bytes = (size_t)image->commands * COMMAND_BYTES;
    uint32_t end[GROUPS];
    uint8_t *commands;
    if (image->finished || image->commands == 0)
        return GRIDLOOM_E_ARGUMENT;
    commands = memmove(image->buffer + image->used, image->buffer + (image->size - bytes), bytes);
    memset(commands + bytes, 0, (size_t)(padded(bytes) - bytes));
    sort_commands(commands, image->commands, end);
    image->command_address = (uint32_t)(image->address + image->used);
    for (uint32_t n = 0; n < end[HEAD]; n++, commands += COMMAND_BYTES) {
        if (GET(commands, FORK_COMMAND_OPCODE) == GRIDLOOM_OPCODE_FORK) {
            const uint32_t *last = end + GROUP_OF(GET(commands, FORK_COMMAND_QUEUE));
            PUT(commands, FORK_COMMAND_FIRST, image->command_address + last[-1] * COMMAND_BYTES);
            PUT(commands, FORK_COMMAND_LAST, image->command_address + (*last - 1) * COMMAND_BYTES);
        }
    }
    image->commands = end[GROUP_OF(0)];
    image->used += padded(bytes);
    image->finished = true;
    return GRIDLOOM_OK;
}

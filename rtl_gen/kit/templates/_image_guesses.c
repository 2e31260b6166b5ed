/* ---- SEER's commands */

#define WEIGHT_LINES (GRIDLOOM_SEER_WEIGHTS / LINE_BYTES)

/* A grid's bins: the finest along its slowest axis, which makes each a run of blocks. */
typedef struct {
    uint32_t axis, shift;
    uint64_t blocks, bin_blocks, bins;
} binning;

static binning bins_of(const gridloom_grid *grid)
{
    uint32_t extent = grid->z > 1 ? grid->z : grid->y > 1 ? grid->y : grid->x;
    binning b = {.axis = grid->z > 1 ? 2 : grid->y > 1};
    while ((extent - 1) >> b.shift >= GRIDLOOM_SEER_BINS)
        b.shift++;
    b.blocks = (uint64_t)grid->x * grid->y * grid->z;
    b.bin_blocks = b.blocks / extent << b.shift;
    b.bins = units(b.blocks, (uint32_t)b.bin_blocks);
    return b;
}

/* With an overlap of 1, only the grid before can be live ahead of it. */
static gridloom_result check_guess(const gridloom_batch *batch, const gridloom_grid *grid)
{
    const gridloom_guess *guess = grid->guess;
    if (!GRIDLOOM_CONFIG_HAS_SEER)
        return GRIDLOOM_E_NO_SEER;
    if (grid == batch->grids || grid->overlap != 1 || grid->slot == grid[-1].slot ||
        guess->context > MOST(SPECULATE_COMMAND_CONTEXT) ||
        guess->tree > MOST(SPECULATE_COMMAND_TREE) || guess->size > MOST(SPECULATE_COMMAND_SIZE))
        return GRIDLOOM_E_ARGUMENT;
{% if is_gpu %}
    /* The SMs do not see what the host link writes, and the link cannot undo a transfer. */
    if ((grid->kernel.parameters | grid[-1].kernel.parameters) & GRIDLOOM_TRANSFER)
        return GRIDLOOM_E_ARGUMENT;
{% endif %}
    return GRIDLOOM_OK;
}

/* The middle of each bin is laid on the same share of the grid before. */
static void put_guess(uint8_t *command, const gridloom_grid *grid, uint32_t turn, uint32_t counter)
{
    const binning own = bins_of(grid), parent = bins_of(grid - 1);
    const uint64_t scaled = own.bin_blocks * parent.blocks << GRIDLOOM_SEER_CENTRE_FRACTION;
    const uint64_t step = scaled / parent.bin_blocks / own.blocks;
    const uint64_t last = (parent.bins << GRIDLOOM_SEER_CENTRE_FRACTION) - 1;
    const uint64_t latest = last - step * (own.bins - 1);
    PUT(command, SPECULATE_COMMAND_SLOT, grid->slot);
    PUT(command, SPECULATE_COMMAND_TURN, turn);
    PUT(command, SPECULATE_COMMAND_COUNTER, counter);
    PUT(command, SPECULATE_COMMAND_CONTEXT, grid->guess->context);
    PUT(command, SPECULATE_COMMAND_TREE, grid->guess->tree);
    PUT(command, SPECULATE_COMMAND_SIZE, grid->guess->size);
    PUT(command, SPECULATE_COMMAND_THROTTLED, grid->guess->throttled);
    PUT(command, SPECULATE_COMMAND_BIN_BLOCKS, own.bin_blocks);
    PUT(command, SPECULATE_COMMAND_LAST_BIN, own.bins - 1);
    PUT(command, SPECULATE_COMMAND_LAST_BLOCKS, own.blocks - (own.bins - 1) * own.bin_blocks);
    PUT(command, SPECULATE_COMMAND_AXIS, own.axis);
    PUT(command, SPECULATE_COMMAND_SHIFT, own.shift);
    PUT(command, SPECULATE_COMMAND_PARENT_AXIS, parent.axis);
    PUT(command, SPECULATE_COMMAND_PARENT_SHIFT, parent.shift);
    PUT(command, SPECULATE_COMMAND_ORIGIN, step / 2 < latest ? step / 2 : latest);
    PUT(command, SPECULATE_COMMAND_STEP, step < last ? step : last);
}

gridloom_result gridloom_image_add_weights(gridloom_image *image, uint32_t queue,
                                           const int8_t weights[GRIDLOOM_SEER_WEIGHTS])
{
    gridloom_result result = check_queue(image, queue);
    if (!GRIDLOOM_CONFIG_HAS_SEER)
        return GRIDLOOM_E_NO_SEER;
    if (result != GRIDLOOM_OK)
        return result;
    if (!weights)
        return GRIDLOOM_E_ARGUMENT;
    if (!reserve(image, queue, WEIGHT_LINES, 0))
        return GRIDLOOM_E_SPACE;
    for (uint32_t line = 0; line < WEIGHT_LINES; line++) {
        uint8_t *command = append(image, GROUP_OF(queue), GRIDLOOM_OPCODE_WEIGHTS);
        PUT(command, WEIGHTS_COMMAND_LINE, line);
        memcpy(command + 4 * GRIDLOOM_WEIGHTS_COMMAND_WORD0_WORD, weights + line * LINE_BYTES,
               LINE_BYTES);
    }
    return GRIDLOOM_OK;
}

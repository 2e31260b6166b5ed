/* ---- Batches */

#define MOST_PARENTS UINT8_MAX

/* A grid is not admitted until the last in its slot has completed, and so have all before that. */
static void plan_grids(const gridloom_image *image, const links *l)
{
    uint32_t turn[GRIDLOOM_CONFIG_LAUNCH_SLOTS], after[GRIDLOOM_CONFIG_LAUNCH_SLOTS] = {0};
    for (uint32_t slot = 0; slot < GRIDLOOM_CONFIG_LAUNCH_SLOTS; slot++)
        turn[slot] = image->slots[slot].launches;
    for (uint32_t g = 0, block = 0; g < l->batch->grid_count; g++) {
        const gridloom_grid *grid = &l->batch->grids[g];
        uint32_t reach = g - after[grid->slot];
        l->plan[g] = (reach < grid->overlap ? reach : grid->overlap) | turn[grid->slot]++ % 4 << 8;
        after[grid->slot] = g + 1;
        l->first[g] = block;
        block += grid->x * grid->y * grid->z;
    }
}

static void add_parent(const links *l, uint32_t block)
{
    l->count[block] += l->count[block] <= MOST_PARENTS;
}

/* Count the children that one range of a grid's pattern names, and give whether they all exist. */
static bool count_range(const links *l, uint32_t grid, const gridloom_range *range)
{
    const gridloom_pattern *pattern = l->batch->grids[grid].pattern;
    int64_t child = range->first, span = (int64_t)range->stride * (range->count - 1);
    if (range->grid <= grid || range->grid >= l->batch->grid_count || !range->count ||
        range->count > MOST(RANGE_ITEM_COUNT) || range->skip > MOST(RANGE_ITEM_SKIP))
        return false;
    for (uint32_t n = 0; n < grid_end(l, grid) - l->first[grid]; n++) {
        uint32_t column = n % pattern->period, row = n / pattern->period % pattern->rows;
        uint32_t borders = (column == 0 ? GRIDLOOM_BORDER_FIRST_COLUMN : 0) |
                           (column + 1 == pattern->period ? GRIDLOOM_BORDER_LAST_COLUMN : 0) |
                           (row == 0 ? GRIDLOOM_BORDER_FIRST_ROW : 0) |
                           (row + 1 == pattern->rows ? GRIDLOOM_BORDER_LAST_ROW : 0);
        if (!(borders & range->skip)) {
            if (child < 0 || child + span >= grid_end(l, range->grid) - l->first[range->grid])
                return false;
            for (uint32_t i = 0; i < range->count && overlaps(l, grid, range->grid); i++)
                add_parent(l, l->first[range->grid] + (uint32_t)child + i * range->stride);
        }
        child += borders & GRIDLOOM_BORDER_LAST_COLUMN ? pattern->jump : pattern->step;
    }
    return true;
}

/* Give whether every edge and pattern is sound. */
static bool count_parents(const links *l)
{
    const gridloom_batch *batch = l->batch;
    memset(l->count, 0, l->blocks * sizeof *l->count);
    for (uint32_t e = 0; e < batch->edge_count; e++) {
        gridloom_edge edge = batch->edges[e];
        uint32_t from = grid_of(l, edge.parent), to = grid_of(l, edge.child);
        if (edge.child >= l->blocks || from >= to || batch->grids[from].pattern)
            return false;
        if (overlaps(l, from, to))
            add_parent(l, edge.child);
    }
    for (uint32_t g = 0; g < batch->grid_count; g++) {
        const gridloom_pattern *pattern = batch->grids[g].pattern;
        if (pattern && (!pattern->period || !pattern->rows || !pattern->ranges))
            return false;
        for (uint32_t n = 0; pattern && n < pattern->range_count; n++)
            if (!count_range(l, g, &pattern->ranges[n]))
                return false;
        for (uint32_t block = l->first[g]; block < grid_end(l, g); block++) {
            if (batch->grids[g].guess)
                add_parent(l, block);
            if (l->count[block] > MOST_PARENTS)
                l->plan[g] = TURN(l->plan[g]) << 8 | CROWDED;
        }
        if (l->plan[g] & CROWDED)
            memset(l->count + l->first[g], 0, (grid_end(l, g) - l->first[g]) * sizeof *l->count);
    }
    return true;
}

static bool is_counted(const links *l, gridloom_edge edge)
{
    return overlaps(l, grid_of(l, edge.parent), grid_of(l, edge.child));
}

/* List each block's counted children, in the order of their edges. */
static void list_children(const links *l)
{
    const gridloom_edge *edges = l->batch->edges;
    memset(l->start, 0, ((size_t)l->blocks + 1) * sizeof *l->start);
    for (uint32_t e = 0; e < l->batch->edge_count; e++)
        l->start[edges[e].parent] += is_counted(l, edges[e]);
    for (uint32_t block = 0; block < l->blocks; block++)
        l->start[block + 1] += l->start[block];
    for (uint32_t e = l->batch->edge_count; e--;)
        if (is_counted(l, edges[e]))
            l->list[--l->start[edges[e].parent]] = edges[e].child;
}

static bool is_gated(const links *l, uint32_t grid)
{
    for (uint32_t block = l->first[grid]; block < grid_end(l, grid); block++)
        if (l->count[block])
            return true;
    return false;
}

static bool is_guessed(const links *l, uint32_t grid)
{
    return l->batch->grids[grid].guess && !(l->plan[grid] & CROWDED);
}

static gridloom_result add_linked(gridloom_image *image, uint32_t queue, const links *l)
{
    uint64_t commands = 0, at = image->used, end = at;
    plan_grids(image, l);
    if (!count_parents(l))
        return GRIDLOOM_E_ARGUMENT;
    list_children(l);
    for (uint32_t g = 0; g < l->batch->grid_count; g++) {
        uint64_t before = end;
        end = write_lists(l, g, image, before, NULL);
        commands += end != before || is_gated(l, g) ? 2 : 1;
        commands += is_guessed(l, g);
    }
    if (!reserve(image, queue, commands, padded(end - at)))
        return GRIDLOOM_E_SPACE;

    for (uint32_t g = 0; g < l->batch->grid_count; g++) {
        gridloom_grid grid = l->batch->grids[g];
        bool gated = is_gated(l, g);
        if (is_guessed(l, g))
            put_guess(append(image, GROUP_OF(queue), GRIDLOOM_OPCODE_SPECULATE),
                      l->batch->grids + g, TURN(l->plan[g]), l->first_counter + l->first[g]);
        if (gated || write_lists(l, g, image, at, NULL) != at) {
            uint8_t *link = append(image, GROUP_OF(queue), GRIDLOOM_OPCODE_LINK);
            PUT(link, LINK_COMMAND_SLOT, grid.slot);
            PUT(link, LINK_COMMAND_GATED, gated);
            PUT(link, LINK_COMMAND_COUNTER, l->first_counter + l->first[g]);
            at = write_lists(l, g, image, at, link);
        }
        if (l->plan[g] & CROWDED)
            grid.overlap = 0;
        append_grid(image, queue, &grid);
    }
    for (uint32_t block = 0; block < l->blocks; block++, image->counters_used++) {
        image->buffer[image->counters_at + image->counters_used] = (uint8_t)l->count[block];
        image->buffer[image->counts_at + image->counters_used] = (uint8_t)l->count[block];
    }
    return GRIDLOOM_OK;
}

gridloom_result gridloom_image_add_batch(gridloom_image *image, uint32_t queue,
                                         const gridloom_batch *batch, uint32_t *workspace,
                                         size_t workspace_words)
{
    uint64_t blocks = 0, counters = image->setup.counters - image->counters_used;
    bool linked = batch->edge_count != 0;
    links l = {.batch = batch, .first_counter = image->counters_used};
    gridloom_result result = check_queue(image, queue);
    if (result != GRIDLOOM_OK)
        return result;
    if (!batch->grid_count || !batch->grids || (linked && !batch->edges))
        return GRIDLOOM_E_ARGUMENT;
    for (const gridloom_grid *g = batch->grids; g != batch->grids + batch->grid_count; g++) {
        if ((result = check_grid(image, queue, g)) != GRIDLOOM_OK)
            return result;
        if (g->guess && (result = check_guess(batch, g)) != GRIDLOOM_OK)
            return result;
        linked |= g->pattern || g->guess;
        if (blocks <= counters) /* so that the sum cannot wrap */
            blocks += (uint64_t)g->x * g->y * g->z;
    }
    if (!linked) {
        if (!reserve(image, queue, batch->grid_count, 0))
            return GRIDLOOM_E_SPACE;
        for (uint32_t g = 0; g < batch->grid_count; g++)
            append_grid(image, queue, &batch->grids[g]);
        return GRIDLOOM_OK;
    }
    if (blocks > counters)
        return GRIDLOOM_E_COUNTERS;
    if (!workspace || workspace_words < GRIDLOOM_WORKSPACE_WORDS(blocks, batch->edge_count))
        return GRIDLOOM_E_WORKSPACE;
    l.blocks = (uint32_t)blocks;
    l.count = workspace;
    l.first = l.count + blocks;
    l.plan = l.first + blocks;
    l.start = l.plan + blocks;
    l.list = l.start + blocks + 1;
    return add_linked(image, queue, &l);
}

/* ---- Set-up, waits and stamps */

static gridloom_result check_queue(const gridloom_image *image, uint32_t queue)
{
    if (!GRIDLOOM_CONFIG_HAS_MAESTRO)
        return GRIDLOOM_E_NO_MAESTRO;
    return image->finished || queue >= GRIDLOOM_CONFIG_QUEUES ? GRIDLOOM_E_ARGUMENT : GRIDLOOM_OK;
}

/* The first place in the buffer, from at, whose address is a multiple of alignment. */
static uint64_t aligned(const gridloom_image *image, uint64_t at, uint32_t alignment)
{
    return units(image->address + at, alignment) * alignment - image->address;
}

/* The image begins with the counters, a copy of their first counts, and the stamps. */
gridloom_result gridloom_image_set_up(gridloom_image *image, const gridloom_setup *setup)
{
    uint64_t counters = 0, counts = 0, stamps;
    uint8_t *command;
    gridloom_result result = check_queue(image, 0);
    if (result != GRIDLOOM_OK)
        return result;
    if (image->commands || image->used || setup->counters > MOST(LINK_COMMAND_COUNTER) + 1)
        return GRIDLOOM_E_ARGUMENT;
    if (setup->counters) {
        counters = aligned(image, 0, GRIDLOOM_IMAGE_COUNTER_ALIGNMENT);
        counts = aligned(image, counters + setup->counters, GRIDLOOM_IMAGE_COUNTER_ALIGNMENT);
    }
    stamps = counts + padded(setup->counters);
    if (!reserve(image, 0, 1, stamps + padded((uint64_t)setup->stamps * LINE_BYTES)))
        return GRIDLOOM_E_SPACE;
    image->setup = *setup;
    image->counters_at = (uint32_t)counters;
    image->counts_at = (uint32_t)counts;
    image->stamps_at = (uint32_t)stamps;
    command = append(image, HEAD, GRIDLOOM_OPCODE_SETUP);
    PUT(command, SETUP_COMMAND_COUNTERS, setup->counters ? image->address + counters : 0);
    PUT(command, SETUP_COMMAND_STAMPS, setup->stamps ? image->address + stamps : 0);
    PUT(command, SETUP_COMMAND_STAMPED, setup->stamps != 0);
    PUT(command, SETUP_COMMAND_CONSUMER_FIRST, setup->consumer_first);
    PUT(command, SETUP_COMMAND_STALL, setup->stall);
    return GRIDLOOM_OK;
}

gridloom_result gridloom_image_add_wait(gridloom_image *image, uint32_t queue, uint32_t other,
                                        uint32_t launches)
{
    uint32_t added = 0;
    uint8_t *command;
    gridloom_result result = check_queue(image, queue > other ? queue : other);
    if (result != GRIDLOOM_OK)
        return result;
    for (uint32_t slot = 0; slot < GRIDLOOM_CONFIG_LAUNCH_SLOTS; slot++)
        if (image->slots[slot].queue == other)
            added += image->slots[slot].launches;
    if (launches > added || launches > MOST(WAIT_COMMAND_COUNT))
        return GRIDLOOM_E_ARGUMENT;
    if (!reserve(image, queue, 1, 0))
        return GRIDLOOM_E_SPACE;
    command = append(image, GROUP_OF(queue), GRIDLOOM_OPCODE_WAIT);
    PUT(command, WAIT_COMMAND_QUEUE, other);
    PUT(command, WAIT_COMMAND_COUNT, launches);
    return GRIDLOOM_OK;
}

gridloom_result gridloom_image_add_until(gridloom_image *image, uint32_t queue, uint32_t cycle)
{
    gridloom_result result = check_queue(image, queue);
    if (result != GRIDLOOM_OK)
        return result;
    if (!reserve(image, queue, 1, 0))
        return GRIDLOOM_E_SPACE;
    PUT(append(image, GROUP_OF(queue), GRIDLOOM_OPCODE_UNTIL), UNTIL_COMMAND_CYCLE, cycle);
    return GRIDLOOM_OK;
}

gridloom_result gridloom_image_restore_counters(gridloom_image *image)
{
    if (!image->finished)
        return GRIDLOOM_E_ARGUMENT;
    memcpy(image->buffer + image->counters_at, image->buffer + image->counts_at,
           image->counters_used);
    return GRIDLOOM_OK;
}

gridloom_result gridloom_image_read_stamps(const gridloom_image *image, uint32_t launch,
                                           gridloom_stamps *stamps)
{
    const uint8_t *line;
    if (!image->finished || launch >= image->setup.stamps)
        return GRIDLOOM_E_ARGUMENT;
    line = image->buffer + image->stamps_at + (size_t)launch * LINE_BYTES;
    stamps->admitted = load(line + 4 * GRIDLOOM_STAMP_ADMITTED_WORD);
    stamps->first_placed = load(line + 4 * GRIDLOOM_STAMP_FIRST_PLACED_WORD);
    stamps->last_placed = load(line + 4 * GRIDLOOM_STAMP_LAST_PLACED_WORD);
    stamps->completed = load(line + 4 * GRIDLOOM_STAMP_COMPLETED_WORD);
    return GRIDLOOM_OK;
}

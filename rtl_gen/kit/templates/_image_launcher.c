gridloom_result gridloom_image_add_device_grid(gridloom_image *image, const gridloom_kernel *kernel,
                                               uint32_t x, uint32_t y, uint32_t z,
                                               uint32_t *command_address)
{
    const gridloom_grid grid = {.kernel = *kernel, .x = x, .y = y, .z = z};
    const uint64_t at = image->used;
    if (image->finished || !has_blocks(&grid))
        return GRIDLOOM_E_ARGUMENT;
    if (!kernel_fits(kernel))
        return GRIDLOOM_E_SHAPE;
    if (!reserve(image, 0, 0, padded(COMMAND_BYTES)))
        return GRIDLOOM_E_SPACE;
    PUT(image->buffer + at, GRID_COMMAND_OPCODE, GRIDLOOM_OPCODE_GRID);
    PUT(image->buffer + at, GRID_COMMAND_VERSION, GRIDLOOM_IMAGE_VERSION);
    put_grid(image->buffer + at, &grid);
    *command_address = (uint32_t)(image->address + at);
    return GRIDLOOM_OK;
}

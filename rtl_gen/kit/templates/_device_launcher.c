gridloom_result gridloom_configure_launcher(const gridloom_device *device,
                                            const gridloom_launcher_settings *settings)
{
    gridloom_result result;
{% if is_gpu %}
    if (settings->mailbox_address % GRIDLOOM_MAILBOX_BYTES)
        return GRIDLOOM_E_ARGUMENT;
{% endif %}
    result = readiness(device);
    if (result != GRIDLOOM_OK)
        return result;
    set(device, GRIDLOOM_DEVICE_LAUNCH_LATENCY_OFFSET, settings->device_launch_latency);
    set(device, GRIDLOOM_NESTING_DEPTH_OFFSET, settings->nesting_depth);
{% if is_gpu %}
    set(device, GRIDLOOM_MAILBOX_ADDRESS_OFFSET, settings->mailbox_address | GRIDLOOM_MAILBOX_OPEN);
{% endif %}
    return GRIDLOOM_OK;
}

uint32_t gridloom_read_device_peak(const gridloom_device *device)
{
    return get(device, GRIDLOOM_DEVICE_PEAK_OFFSET);
}

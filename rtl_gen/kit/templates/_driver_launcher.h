/* ---- Launches from the device */

/* As the registers of these names. */
typedef struct {
    uint32_t device_launch_latency;
    uint8_t nesting_depth;
{% if is_gpu %}
    uint32_t mailbox_address; /* of GRIDLOOM_MAILBOX_BYTES in the data window, aligned to that */
{% endif %}
} gridloom_launcher_settings;

/* Refused unless the {{ title }} is ready.{{ " It opens the mailbox." if is_gpu }} */
gridloom_result gridloom_configure_launcher(const gridloom_device *device,
                                            const gridloom_launcher_settings *settings);

/* Add a command that is in no queue, and give its address. Blocks may spawn it any number of
 * times, each with a GRIDLOOM_SPAWN_... */
gridloom_result gridloom_image_add_device_grid(gridloom_image *image, const gridloom_kernel *kernel,
                                               uint32_t x, uint32_t y, uint32_t z,
                                               uint32_t *command_address);

/* The most of GRIDLOOM_CONFIG_DEVICE_SLOTS that were in use since the last launch. */
uint32_t gridloom_read_device_peak(const gridloom_device *device);

/* snnrun devices: what a model can run on. */
#include "tools/cli/grid.h"
#include "tools/cli/jsonl.h"
#include "tools/snnrun/commands.h"

static void add_row(void *grid, const snn_device_info *device)
{
    grid_add(grid, device->name);
    grid_add(grid, device->usable ? device->description : phrase("not usable: %s", device->description).text);
}

static void print_json(void *out, const snn_device_info *device)
{
    struct jsonl json = jsonl_line(out);
    jsonl_text(&json, "device", device->name);
    jsonl_bool(&json, "usable", device->usable);
    jsonl_text(&json, "description", device->description);
    jsonl_close(&json);
}

static snn_status devices(const struct call *call)
{
    if (call->json) {
        snn_devices(print_json, stdout);
    } else {
        struct grid grid = grid_with_titles("l", "|");
        snn_devices(add_row, &grid);
        grid_print(&grid, stdout);
    }
    return SNN_OK;
}

const struct command devices_command = {
    .name = "devices",
    .usage = "",
    .summary = "Lists what snn can run on, and why not where it cannot",
    .run = devices,
};

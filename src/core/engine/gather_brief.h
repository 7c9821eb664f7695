#pragma once

#include "engine/context.h"

/* As gather_scan(), for a listing of arrays: of each disk, only what disk_list_all() gives may be known. */
int gather_scan_briefly(struct context *context, device_list *devices, struct error *err);

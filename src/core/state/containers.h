/*
 * What a container's metadata said when root last read it, in /run. With it, the monitor's loop and other
 * users can tell a spare from a failed disk without touching either.
 */
#pragma once

#include "model/volumes.h"

/*
 * The container has its running volumes. Gives true if neither its disks nor its volumes have changed since.
 * If they have, the facts are those that still hold, and a disk that a volume has lost counts as failed.
 */
bool container_facts_recall(const struct array *container, struct container_facts *facts);
void container_facts_remember(const struct array *container, const struct container_facts *facts);

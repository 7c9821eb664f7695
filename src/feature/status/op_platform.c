#include "status/op_platform.h"

#include "block/platform.h"

void op_platform(struct platform *platform)
{
	platform_read(platform);
}

#include <stdio.h>

int main(void)
{
	return puts("mdkeep " MDKEEP_VERSION) < 0;
}

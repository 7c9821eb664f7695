#pragma once

/* Starts the reshape that is staged in an array's attributes. Gives a negative errno. */
int md_start_reshape(const char *node);

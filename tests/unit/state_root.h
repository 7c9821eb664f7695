/* A temporary place for what a test stores. */
#pragma once

/* A setup and a teardown for cmocka. */
int make_state_root(void **state);
int remove_state_root(void **state);
/* Removes what a reboot would. */
void empty_run(void);

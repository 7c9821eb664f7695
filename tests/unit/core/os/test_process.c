#include "unit.h"

#include "os/file.h"
#include "os/process.h"

#include <locale.h>
#include <pthread.h>
#include <stdatomic.h>

static atomic_bool is_over;

/* json-c takes the same lock for each document that it parses. */
static void *lock_locales(UNUSED void *unused)
{
	while (!is_over)
		setlocale(LC_CTYPE, "C");
	return NULL;
}

static int read_absent_file(UNUSED const void *unused, struct text *reply, struct error *err)
{
	return file_read("/nonexistent/file", 1, reply, err);
}

static void child_words_an_error_whatever_other_threads_hold(UNUSED void **state)
{
	struct error err = { 0 };
	int result = -ENOENT;
	pthread_t thread;

	assert_int_equal(pthread_create(&thread, NULL, lock_locales, NULL), 0);
	for (int i = 0; i < 200 && result == -ENOENT; i++)
		result = process_call("the child", read_absent_file, NULL, 20000, NULL, &err);
	is_over = true;
	pthread_join(thread, NULL);
	assert_int_equal(result, -ENOENT);
	assert_non_null(strstr(err.message, "No such file or directory"));
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(child_words_an_error_whatever_other_threads_hold),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}

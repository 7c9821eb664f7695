#include "alert/deliver.h"

#include "os/file.h"

#include <netdb.h>
#include <pthread.h>

struct copy {
	char *name; /* a path or a host */
	struct text content;
};

static LIST(struct copy) copies;
static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;

static struct copy *copy_of(const char *name)
{
	list_each (copy, &copies)
		if (streq(copy->name, name))
			return copy;

	struct copy *copy = list_add(&copies);

	copy->name = xstrdup(name);
	return copy;
}

static void assign(struct text *to, const struct text *from)
{
	text_free(to);
	text_add_bytes(to, text_string(from), from->length);
}

static void keep(const char *name, const struct text *content)
{
	pthread_mutex_lock(&lock);
	assign(&copy_of(name)->content, content);
	pthread_mutex_unlock(&lock);
}

static void recall(const char *name, struct text *content)
{
	pthread_mutex_lock(&lock);
	assign(content, &copy_of(name)->content);
	pthread_mutex_unlock(&lock);
}

int cache_read(const char *path, size_t limit, struct text *content, struct error *err)
{
	const int result = file_read(path, limit, content, err);

	if (result == 0)
		keep(path, content);
	else
		recall(path, content);
	return content->length ? 0 : result;
}

bool cache_look_up(const char *host)
{
	AUTO(text_free) struct text addresses = { 0 };
	struct addrinfo *found;
	char number[NI_MAXHOST];

	if (getaddrinfo(host, NULL, &(struct addrinfo){ .ai_socktype = SOCK_STREAM }, &found) != 0)
		return false;
	for (const struct addrinfo *each = found; each; each = each->ai_next)
		if (getnameinfo(each->ai_addr, each->ai_addrlen, number, sizeof(number), NULL, 0,
				NI_NUMERICHOST) == 0)
			text_addf(&addresses, each->ai_family == AF_INET6 ? "%s[%s]" : "%s%s",
				  addresses.length ? "," : "", number);
	freeaddrinfo(found);
	keep(host, &addresses);
	return true;
}

struct text cache_addresses(const char *host)
{
	struct text addresses = { 0 };

	recall(host, &addresses);
	return addresses;
}

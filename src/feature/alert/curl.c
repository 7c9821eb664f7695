/* HTTP and SMTP. */
#include "alert/deliver.h"

#include "base/units.h"
#include "os/library.h"

#define CURL_DISABLE_TYPECHECK
/* The options that took the place of these are too new for RHEL 9 and Ubuntu 22.04. */
#define CURL_DISABLE_DEPRECATION
#include <curl/curl.h>
#include <pthread.h>
#include <strings.h>

/* clang-format off */
#define CURL_FUNCTIONS(F) \
	F(curl_global_init) F(curl_easy_init) F(curl_easy_setopt) F(curl_easy_perform) F(curl_easy_getinfo) \
	F(curl_easy_cleanup) F(curl_easy_strerror) F(curl_slist_append) F(curl_slist_free_all) \
	F(curl_url) F(curl_url_set) F(curl_url_get) F(curl_url_cleanup) F(curl_free)
/* clang-format on */
LIBRARY(curl, curl, CURL_FUNCTIONS);

/* By number, for older headers. An older library refuses them, and then reads the authorities at each use. */
#define INFO_CAINFO ((CURLINFO)(CURLINFO_STRING + 61))
#define OPTION_CAINFO_BLOB ((CURLoption)(CURLOPTTYPE_BLOB + 309))

#define SECRET_MAX_BYTES (16 * KIB)
#define AUTHORITIES_MAX_BYTES (8 * MIB)
#define SET(transfer, option, value) (curl.curl_easy_setopt)((transfer)->handle, option, value)

struct transfer {
	CURL *handle;
	struct curl_slist *list; /* of headers or recipients */
	struct strbuf scheme, host, port;
};

static void transfer_free(struct transfer *transfer)
{
	if (transfer->handle) {
		curl.curl_easy_cleanup(transfer->handle);
		curl.curl_slist_free_all(transfer->list);
	}
}

static void transfer_list(struct transfer *transfer, const char *line)
{
	transfer->list = curl.curl_slist_append(transfer->list, line);
	if (!transfer->list)
		abort();
}

/* Files are read at each attempt, so that a new secret needs no reload. */
static int read_lines(const char *path, string_list *lines, struct error *err)
{
	AUTO(text_free) struct text text = { 0 };

	TRY(cache_read(path, SECRET_MAX_BYTES, &text, err));
	strings_split(lines, after_prefix(text_string(&text), BYTE_ORDER_MARK) ?: text_string(&text), "\r\n");
	return lines->count ? 0 : error_fail(err, "bad-config", "%s is empty", printable(path).text);
}

static struct strbuf url_part(CURLU *url, CURLUPart part)
{
	char *text = NULL;

	curl.curl_url_get(url, part, &text, CURLU_DEFAULT_PORT);

	const struct strbuf copy = strbuf("%s", text ?: "");

	curl.curl_free(text);
	return copy;
}

static int set_url(struct transfer *transfer, const struct destination *destination, struct error *err)
{
	AUTO(strings_free) string_list lines = { 0 };

	if (destination->url_file)
		TRY(read_lines(destination->url_file, &lines, err));

	const char *text = lines.count ? string_trim(lines.items[0]) : destination->url;
	CURLU *url = curl.curl_url();

	SET(transfer, CURLOPT_URL, text);
	curl.curl_url_set(url, CURLUPART_URL, text, 0);
	transfer->scheme = url_part(url, CURLUPART_SCHEME);
	transfer->host = url_part(url, CURLUPART_HOST);
	transfer->port = url_part(url, CURLUPART_PORT);
	curl.curl_url_cleanup(url);
	return 0;
}

/* A file that cannot be read is libcurl's to complain of, if it turns out to need it. */
static void set_authorities(struct transfer *transfer, const char *path)
{
	AUTO(text_free) struct text text = { 0 };

	if (path) {
		SET(transfer, CURLOPT_CAINFO, path);
		SET(transfer, CURLOPT_CAPATH, NULL);
	} else {
		(curl.curl_easy_getinfo)(transfer->handle, INFO_CAINFO, &path);
	}
	if (path && cache_read(path, AUTHORITIES_MAX_BYTES, &text, IGNORED) == 0 && text.length)
		SET(transfer, OPTION_CAINFO_BLOB,
		    (&(struct curl_blob){ text.data, text.length, CURL_BLOB_COPY }));
}

static int set_password(struct transfer *transfer, const char *path, struct error *err)
{
	AUTO(strings_free) string_list lines = { 0 };

	TRY(read_lines(path, &lines, err));
	SET(transfer, CURLOPT_PASSWORD, lines.items[0]);
	return 0;
}

static size_t discard(UNUSED char *data, size_t size, size_t count, UNUSED void *user)
{
	return size * count;
}

static void initialise(void)
{
	curl.curl_global_init(CURL_GLOBAL_DEFAULT);
}

static int transfer_begin(struct transfer *transfer, const struct destination *destination, long protocols,
			  struct error *err)
{
	static pthread_once_t once = PTHREAD_ONCE_INIT;

	TRY(library_load(&curl_library, err));
	pthread_once(&once, initialise);
	transfer->handle = curl.curl_easy_init();
	if (!transfer->handle)
		return error_fail(err, "undelivered", "libcurl cannot start");
	SET(transfer, CURLOPT_PROTOCOLS, protocols);
	SET(transfer, CURLOPT_NOSIGNAL, 1L);
	SET(transfer, CURLOPT_TIMEOUT, (long)destination->timeout);
	SET(transfer, CURLOPT_WRITEFUNCTION, discard);
	SET(transfer, CURLOPT_USERNAME, destination->user);
	TRY(set_url(transfer, destination, err));
	if (!streq(transfer->scheme.text, "http"))
		set_authorities(transfer, destination->ca_file);
	return destination->password_file ? set_password(transfer, destination->password_file, err) : 0;
}

/* The resolver reads its files anew, and may be a service that has gone down with the root array. */
static CURLcode perform(struct transfer *transfer)
{
	CURLcode code = curl.curl_easy_perform(transfer->handle);
	AUTO(text_free) struct text addresses = cache_addresses(transfer->host.text);

	if (code != CURLE_COULDNT_RESOLVE_HOST || !addresses.length)
		return code;

	AUTO_FREE char *entry =
		xasprintf("%s:%s:%s", transfer->host.text, transfer->port.text, addresses.data);
	struct curl_slist *entries = curl.curl_slist_append(NULL, entry);

	SET(transfer, CURLOPT_RESOLVE, entries);
	code = curl.curl_easy_perform(transfer->handle);
	curl.curl_slist_free_all(entries);
	return code;
}

/* libcurl's longer messages may quote the URL, so only its fixed ones are used. */
static int transfer_run(struct transfer *transfer, long *status, struct error *err)
{
	const CURLcode code = perform(transfer);
	long number = 0;

	(curl.curl_easy_getinfo)(transfer->handle, CURLINFO_RESPONSE_CODE, status);
	(curl.curl_easy_getinfo)(transfer->handle, CURLINFO_OS_ERRNO, &number);
	if (code == CURLE_OK)
		return 0;
	if (code == CURLE_COULDNT_CONNECT && number)
		return error_fail(err, "undelivered", "cannot connect: %s", errno_text((int)number));
	if (code == CURLE_PEER_FAILED_VERIFICATION)
		return with_hint(
			error_fail(err, "undelivered", "the server's certificate cannot be verified"), err,
			"If it comes from an authority of your own, name that in ca_file.");
	if (*status >= 400)
		return error_fail(err, "undelivered", "the server answered %ld (%s)", *status,
				  curl.curl_easy_strerror(code));
	return error_fail(err, "undelivered", "%s", curl.curl_easy_strerror(code));
}

static bool has_header(const struct curl_slist *list, const char *header)
{
	for (; list; list = list->next)
		if (strncasecmp(list->data, header, strcspn(header, ":") + 1) == 0)
			return true;
	return false;
}

/* The admin's headers take the place of ours. */
static int set_headers(struct transfer *transfer, const struct destination *destination,
		       const string_list *ours, struct error *err)
{
	AUTO(strings_free) string_list lines = { 0 };
	AUTO(strings_free) string_list token = { 0 };

	if (destination->header_file)
		TRY(read_lines(destination->header_file, &lines, err));
	if (destination->token_file) {
		TRY(read_lines(destination->token_file, &token, err));
		strings_addf(&lines, "Authorization: Bearer %s", string_trim(token.items[0]));
	}
	array_each (header, destination->headers)
		if (*header)
			transfer_list(transfer, *header);
	list_each (line, &lines)
		if (**line != '#')
			transfer_list(transfer, *line);
	list_each (header, ours)
		if (!has_header(transfer->list, *header))
			transfer_list(transfer, *header);
	transfer_list(transfer, "Expect:");
	SET(transfer, CURLOPT_HTTPHEADER, transfer->list);
	return 0;
}

struct strbuf send_prepare(const struct destination *destination)
{
	AUTO(transfer_free) struct transfer transfer = { 0 };

	if (transfer_begin(&transfer, destination, CURLPROTO_HTTP | CURLPROTO_HTTPS, IGNORED) == 0)
		set_headers(&transfer, destination, &(string_list){ 0 }, IGNORED);
	return transfer.host;
}

int send_http(const struct destination *destination, const string_list *headers, const char *body,
	      struct retry_hint *retry_hint, struct error *err)
{
	AUTO(transfer_free) struct transfer transfer = { 0 };
	curl_off_t wait = 0;
	long status = 0;

	TRY(transfer_begin(&transfer, destination, CURLPROTO_HTTP | CURLPROTO_HTTPS, err));
	TRY(set_headers(&transfer, destination, headers, err));
	SET(&transfer, CURLOPT_USERAGENT, "mdkeep/" MDKEEP_VERSION);
	if (body)
		SET(&transfer, CURLOPT_POSTFIELDS, body);
	TRY(transfer_run(&transfer, &status, err));
	if (status / 100 == 2)
		return 0;
	(curl.curl_easy_getinfo)(transfer.handle, CURLINFO_RETRY_AFTER, &wait);
	retry_hint->wait_seconds = wait > 0 ? (uint64_t)wait : 0;
	retry_hint->is_refusal = status == 400 || status == 413 || status == 422;
	return error_fail(err, "undelivered", "the server answered %ld%s", status,
			  status / 100 == 3 ? ", a redirection, which is not followed" : "");
}

static size_t read_message(char *buffer, size_t size, size_t count, void *user)
{
	const char **rest = user;
	const size_t length = strnlen(*rest, size * count);

	memcpy(buffer, *rest, length);
	*rest += length;
	return length;
}

int send_smtp(const struct destination *destination, const char *sender, const char *message,
	      struct retry_hint *retry_hint, struct error *err)
{
	static const long modes[] = {
		[STARTTLS_REQUIRED] = CURLUSESSL_ALL,
		[STARTTLS_OPTIONAL] = CURLUSESSL_TRY,
		[STARTTLS_OFF] = CURLUSESSL_NONE,
	};
	const enum starttls usual = destination->user ? STARTTLS_REQUIRED : STARTTLS_OPTIONAL;
	const enum starttls starttls =
		destination->starttls == STARTTLS_DEFAULT ? usual : destination->starttls;
	AUTO(transfer_free) struct transfer transfer = { 0 };
	AUTO(strings_free) string_list recipients = mail_addresses(destination->to);
	AUTO(text_free) struct text wire = { 0 };
	long status = 0;

	for (; *message; message++)
		text_add_bytes(&wire, *message == '\n' ? "\r\n" : message, *message == '\n' ? 2 : 1);
	message = text_string(&wire);
	TRY(transfer_begin(&transfer, destination, CURLPROTO_SMTP | CURLPROTO_SMTPS, err));
	list_each (recipient, &recipients)
		transfer_list(&transfer, *recipient);
	SET(&transfer, CURLOPT_USE_SSL, modes[starttls]);
	/* Mail that may go in the clear loses nothing by a certificate that proves nothing, as relays' often
	 * do. */
	if (starttls == STARTTLS_OPTIONAL && !destination->user && !destination->ca_file &&
	    streq(transfer.scheme.text, "smtp")) {
		SET(&transfer, CURLOPT_SSL_VERIFYPEER, 0L);
		SET(&transfer, CURLOPT_SSL_VERIFYHOST, 0L);
	}
	SET(&transfer, CURLOPT_MAIL_FROM, sender);
	SET(&transfer, CURLOPT_MAIL_RCPT, transfer.list);
	/* One address that is out of date must not keep the mail from the others. */
	SET(&transfer, CURLOPT_MAIL_RCPT_ALLLOWFAILS, 1L);
	SET(&transfer, CURLOPT_UPLOAD, 1L);
	SET(&transfer, CURLOPT_READFUNCTION, read_message);
	SET(&transfer, CURLOPT_READDATA, &message);

	const int result = transfer_run(&transfer, &status, err);

	retry_hint->is_refusal = status == 552;
	return result;
}

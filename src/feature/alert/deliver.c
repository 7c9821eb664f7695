#include "alert/deliver.h"

#include "alert/history.h"
#include "alert/log.h"
#include "alert/login.h"
#include "base/units.h"
#include "md/mdstat.h"
#include "os/file.h"
#include "os/mailer.h"
#include "os/process.h"
#include "view/event.h"

#include <unistd.h>

#define OUTPUT_LIMIT (64 * KIB)
#define HEARTBEAT_TIMEOUT 20

static int run(const struct destination *destination, const char *const *argv, const char *input,
	       struct error *err)
{
	AUTO(process_result_free) struct process_result result = { 0 };
	const struct process_request request = {
		.argv = argv,
		.input = input,
		.output_limit = OUTPUT_LIMIT,
		.timeout_ms = destination->timeout * 1000,
	};

	TRY(process_run(&request, &result, err));
	if (destination->shares_output) {
		(void)write_all(STDOUT_FILENO, result.output.data, result.output.length);
		(void)write_all(STDERR_FILENO, result.errors.data, result.errors.length);
	}
	return destination->ignores_status ? 0 : process_check(&request, &result, err);
}

static int run_program(const struct destination *destination, json_object *event, struct error *err)
{
	AUTO_FREE char *input = xasprintf("%s\n", json_line(event));
	const char *subject = json_text_at(event, "subject");
	const char *const argv[] = {
		destination->program,
		json_text_at(event, "event"),
		json_at(event, "array.path") ? json_event_place(event) : "-",
		*subject ? subject : NULL,
		NULL,
	};

	return run(destination, argv, input, err);
}

static int send_mail(const struct destination *destination, json_object *event, struct retry_hint *retry_hint,
		     struct error *err)
{
	AUTO(mdstat_free) struct mdstat mdstat = mdstat_read();
	const struct strbuf sender = mail_sender(destination, event);
	AUTO_FREE char *message = mail_compose(destination, event, text_string(&mdstat.text));

	if (destination->transport == TRANSPORT_SMTP)
		return send_smtp(destination, sender.text, message, retry_hint, err);

	const bool sets_sender = destination->from && strchr(sender.text, '@');
	const char *const argv[] = {
		destination->program ?: "sendmail", "-t", "-i", sets_sender ? "-f" : NULL, sender.text, NULL,
	};

	return run(destination, argv, message, err);
}

static int tell_users(const struct destination *destination, json_object *event, struct error *err)
{
	AUTO_FREE char *text = login_text(event);
	const int result = run(destination, (const char *const[]){ "wall", NULL }, text, err);

	if (!json_at(event, "fault") && !json_at(event, "resolves") &&
	    json_event_severity(event) > SEVERITY_INFO)
		TRY(login_show(LOGIN_LAST_ALERT, text, err));
	/* Without wall, it still shows at login. */
	return result == -ENOENT ? 0 : result;
}

static int tell_locally(const struct destination *destination, json_object *event,
			struct retry_hint *retry_hint, struct error *err)
{
	if (!mailer_exists())
		return tell_users(destination, event, err);
	return destination->to ? send_mail(destination, event, retry_hint, err) : 0;
}

static int post_webhook(const struct destination *destination, json_object *event,
			struct retry_hint *retry_hint, struct error *err)
{
	AUTO(strings_free) string_list headers = { 0 };
	AUTO_FREE char *body = payload_make(destination->format, event, &headers);

	return send_http(destination, &headers, body, retry_hint, err);
}

static int print_line(json_object *event, struct error *err)
{
	AUTO_FREE char *line = xasprintf("%s\n", json_line(event));
	const int result = write_all(STDOUT_FILENO, line, strlen(line));

	/* A reader that has left will not come back. */
	return result < 0 && result != -EPIPE ? error_errno(err, result, "cannot write the output") : 0;
}

int deliver(const struct destination *destination, json_object *event, struct retry_hint *retry_hint,
	    struct error *err)
{
	switch (destination->transport) {
	case TRANSPORT_WEBHOOK:
		return post_webhook(destination, event, retry_hint, err);
	case TRANSPORT_MAIL:
	case TRANSPORT_SMTP:
		return send_mail(destination, event, retry_hint, err);
	case TRANSPORT_PROGRAM:
		return run_program(destination, event, err);
	case TRANSPORT_LOCAL:
		return tell_locally(destination, event, retry_hint, err);
	case TRANSPORT_JSON_LINES:
		return print_line(event, err);
	case TRANSPORT_HISTORY:
		return history_append(event, err);
	case TRANSPORT_MDADM_SYSLOG:
	case TRANSPORT_MDADM_STDOUT:
		log_event_like_mdadm(event, destination->transport == TRANSPORT_MDADM_SYSLOG);
		return 0;
	case TRANSPORT_LOG:
	case TRANSPORT_UNSET:
		break;
	}
	log_event(event);
	return 0;
}

int deliver_heartbeat(const struct monitor_policy *policy, struct error *err)
{
	const struct destination service = {
		.url = policy->heartbeat_url,
		.url_file = policy->heartbeat_url_file,
		.timeout = HEARTBEAT_TIMEOUT,
	};

	return send_http(&service, &(string_list){ 0 }, NULL, &(struct retry_hint){ 0 }, err);
}

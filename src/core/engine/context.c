#include "engine/context.h"

#include "config/mdadm_conf.h"

#include <unistd.h>

const struct mdadm_conf *context_conf(struct context *context)
{
	struct error err = { 0 };

	if (context->conf)
		return context->conf;
	context->conf = NEW(struct mdadm_conf);
	if (mdadm_conf_load(context->config_source, context->conf, &err) < 0)
		context_notice(context, "config", NULL, "Going on without a configuration: %s.", err.message);
	return context->conf;
}

const char *context_system_name(struct context *context)
{
	if (!context->host[0] && gethostname(context->host, sizeof(context->host) - 1) < 0)
		context->host[0] = '\0';
	return context->host;
}

const char *context_host(struct context *context)
{
	return mdadm_conf_homehost(context_conf(context), context->homehost, context_system_name(context));
}

void context_notice(struct context *context, const char *code, const char *command, const char *format, ...)
{
	AUTO(findings_free) finding_list notices = { 0 };
	va_list arguments;

	va_start(arguments, format);
	finding_addv(&notices, code, command, format, arguments);
	va_end(arguments);
	if (context->ui->notice)
		context->ui->notice(context->ui, notices.items);
}

void context_failure(struct context *context, const struct error *err)
{
	if (context->ui->failure)
		context->ui->failure(context->ui, err);
}

void context_progress(struct context *context, const struct array *array)
{
	if (context->ui->progress)
		context->ui->progress(context->ui, array);
}

void context_forget_conf(struct context *context)
{
	if (context->conf)
		mdadm_conf_free(context->conf);
	free(TAKE(context->conf));
}

void context_free(struct context *context)
{
	context_forget_conf(context);
	list_clear(&context->undo_ids);
}

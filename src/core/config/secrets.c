#include "config/secrets.h"

#include <sys/stat.h>
#include <unistd.h>

/* A group other than root's was chosen by somebody. */
static void tighten(const char *path, finding_list *findings)
{
	struct stat status;

	if (stat(path, &status) < 0 || !S_ISREG(status.st_mode) || !(status.st_mode & S_IROTH))
		return;
	if (chmod(path, status.st_mode & (status.st_gid ? 0770 : 0700)) == 0)
		finding_add(findings, "secret-exposed", NULL,
			    "%s holds a secret, and every user could read it. They no longer can; if you do "
			    "not trust them, change the secret.",
			    printable(path).text);
	else
		finding_add(findings, "secret-exposed", strbuf("chmod 600 %s", shell_word(path).text).text,
			    "%s holds a secret, and every user can read it. That cannot be changed from "
			    "here: %s.",
			    printable(path).text, errno_text(errno));
}

finding_list secrets_protect(const struct settings *settings)
{
	AUTO(strings_free) string_list paths = { 0 };
	finding_list findings = { 0 };

	list_each (block, &settings->blocks)
		list_each (setting, &block->settings) {
			const char *path = has_suffix(setting->key->name, "_file")
						   ? setting->value
						   : settings->files.items[setting->file];

			if (setting->key->secret && !strings_contain(&paths, path))
				strings_add(&paths, path);
		}
	list_each (path, &paths)
		tighten(*path, &findings);
	if (geteuid() == 0)
		settings_publish(settings);
	return findings;
}

#include "doctor/model.h"

static const struct check_words words[CHECKS] = {
	[CHECK_ARRAY_DOWN] = { "array-down", SEVERITY_CRITICAL, "Its data cannot be reached.",
			       "Do not create, add or wipe anything; look at its status first." },
	[CHECK_DEGRADED] = { "degraded", SEVERITY_WARNING,
			     "Until it has all its disks again, it survives fewer failures.",
			     "Give it a working disk, and let the rebuild end." },
	[CHECK_FAULT] = { "fault", SEVERITY_WARNING,
			  "A fault that is left alone tends to be joined by another.",
			  "Deal with it as the array's status says." },
	[CHECK_BAD_BLOCKS] = { "bad-blocks", SEVERITY_WARNING,
			       "md never reads such blocks again, and a rebuild passes the marks on to the "
			       "new disk.",
			       "Test the blocks and clear the marks, or replace the disk if they are "
			       "bad." },
	[CHECK_NO_ALERT_ROUTE] = { "no-alert-route", SEVERITY_WARNING,
				   "An array hides its first failure; most are lost because nobody heard "
				   "of it.",
				   "Add an [alert] section to /etc/mdkeep/mdkeep.conf, and try it." },
	[CHECK_ALERTS_STUCK] = { "alerts-undelivered", SEVERITY_WARNING,
				 "The next alert will not reach anyone either.",
				 "Fix the destination, and try it." },
	[CHECK_NO_MONITOR] = { "monitor-not-running", SEVERITY_WARNING,
			       "It is also what scrubs the arrays and resumes a reshape.",
			       "Start it, now and at boot." },
	[CHECK_SCRUB_OVERDUE] = { "scrub-overdue", SEVERITY_WARNING,
				  "Unreadable sectors otherwise show only in a rebuild, when nothing is "
				  "left to fix them from.",
				  "Scrub it now; a running monitor keeps the schedule." },
	[CHECK_CONFIG] = { "config", SEVERITY_WARNING,
			   "The configuration decides what starts at boot, under which name, and who is "
			   "told.",
			   "Bring it up to date." },
	[CHECK_INITRAMFS] = { "stale-boot-image", SEVERITY_WARNING,
			      "Arrays are started early from that copy, so they may change names or stay "
			      "away.",
			      "Rebuild the initramfs." },
	[CHECK_TIMEOUT] = { "timeout-mismatch", SEVERITY_WARNING,
			    "One weak sector then gets the whole disk dropped, instead of being rewritten.",
			    "Have the kernel wait 180 seconds, now and by a udev rule." },
	[CHECK_LOST_PATH] = { "lost-path", SEVERITY_WARNING,
			      "With its last path the member drops out, or all I/O to the array waits.",
			      "Check the cables, the switch and the controller: multipath -ll" },
	[CHECK_SMART] = { "smart", SEVERITY_WARNING,
			  "Such a disk is far more likely to fail, above all in a rebuild.",
			  "Replace it while it still works. For link errors alone, change the cable." },
	[CHECK_TOO_HOT] = { "too-hot", SEVERITY_WARNING, "Heat slows a disk down and shortens its life.",
			    "Check the fans and the airflow, or fit a heat sink." },
	[CHECK_STALE_SIGNATURE] = { "stale-signature", SEVERITY_WARNING,
				    "Firmware, installers and the boot may believe it: they can write over "
				    "the array, or start a phantom one.",
				    "Make sure that nothing needs it, and erase it." },
	[CHECK_NO_BITMAP] = { "no-bitmap", SEVERITY_WARNING,
			      "After every crash or loose cable, all of it is synced again, which takes "
			      "hours.",
			      "Add a write-intent bitmap; the array stays in use." },
	[CHECK_WRITE_HOLE] = { "write-hole", SEVERITY_INFO,
			       "If power fails during a write while a disk is out, other data in that "
			       "stripe can come back wrong.",
			       "Close it with a partial parity log (raid5) or a journal disk, which cost "
			       "write speed; or rely on a UPS." },
	[CHECK_NO_CHECKSUMS] = { "no-checksums", SEVERITY_INFO,
				 "Corrupt data is returned as good, and a scrub cannot tell which disk has "
				 "it.",
				 "For data with no other copy, turn checksums on. They cost 0.8% of the "
				 "space, some write speed and TRIM, and no boot loader can read them." },
	[CHECK_BOOT_CHECKSUMS] = { "boot-checksums", SEVERITY_CRITICAL,
				   "No boot loader can read a member with checksums.",
				   "Move /boot to a mirror of its own, or turn the checksums off." },
	[CHECK_ONE_BOOT_DISK] = { "no-boot-loader", SEVERITY_WARNING,
				  "The data would survive the loss of the disk that boots, but the machine "
				  "would not start.",
				  "Give each disk of the mirror the boot loader." },
	[CHECK_SAME_DISK] = { "same-disk", SEVERITY_WARNING, "If that disk fails, they fail together.",
			      "Move one of them to another disk." },
	[CHECK_MISALIGNED] = { "misaligned", SEVERITY_WARNING,
			       "The disk must then read and rewrite its own sectors for every write, which "
			       "is slow.",
			       "Replace it with a partition that starts on a multiple of 1 MiB." },
	[CHECK_SMALL_SPARE] = { "spare-too-small", SEVERITY_WARNING,
				"It will be passed over when a disk fails.",
				"Put a larger disk in its place." },
	[CHECK_SYNC_LIMIT] = { "sync-limit", SEVERITY_WARNING,
			       "The next rebuild will crawl or stop, while the array is short of "
			       "redundancy.",
			       "Lift the limit." },
};

const struct check_words *check_words(enum check_id check)
{
	return &words[check];
}

const char *doctor_severity_name(enum severity severity)
{
	return severity == SEVERITY_INFO ? "advice" : severity_name(severity);
}

struct doctor_finding *diagnose(doctor_finding_list *list, enum check_id check, const struct array *array,
				const struct disk *disk, const char *format, ...)
{
	struct doctor_finding *found = list_add(list);
	struct text message = { 0 };
	va_list arguments;

	if (array)
		text_addf(&message, "%s: ", printable(array->name).text);
	va_start(arguments, format);
	text_addv(&message, format, arguments);
	va_end(arguments);
	*found = (struct doctor_finding){
		.check = check,
		.finding = { .code = words[check].code,
			     .severity = words[check].severity,
			     .message = text_take(&message) },
		.array = array,
		.disk = disk ? *disk : (struct disk){ 0 },
	};
	return found;
}

void doctor_advise(struct doctor_finding *found, struct strbuf command)
{
	free(found->finding.command);
	found->finding.command = command.text[0] ? xstrdup(command.text) : NULL;
}

void doctor_findings_free(doctor_finding_list *list)
{
	list_each (found, list)
		finding_free(&found->finding);
	list_clear(list);
}

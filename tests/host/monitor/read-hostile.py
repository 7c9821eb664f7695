"""read-hostile.py DIRECTORY: reads each transport's output with a strict parser, and finds the hostile text whole."""
import email
import email.header
import email.policy
import json
import os
import sys

os.chdir(sys.argv[1])
NAME = 'a"b\' $(touch pwned)\nBcc: x@y <!here> @everyone é\ufffd'
SERIAL = 'S"\\ `id`\t\ufffd'
SHOWN = "$(touch pwned)\\x0aBcc: x@y"


def text(path):
    with open(path, encoding="utf-8", newline="") as file:
        return file.read()


def check_event(event):
    assert (event["array"]["name"], event["member"]["serial"]) == (NAME, SERIAL), event
    assert SHOWN in event["message"], event


check_event(json.loads(text("json/bodies")))
check_event(json.loads(text("input")))
assert text("arguments").split("\0") == ["Fail", "/dev/md/" + NAME, "/dev/vdb", ""]

slack = json.loads(text("slack/bodies"))["text"]
assert SHOWN in slack and "&lt;!here&gt;" in slack and "<" not in slack, slack

discord = json.loads(text("discord/bodies"))
assert discord["allowed_mentions"] == {"parse": []} and "\\`id\\`" in discord["content"], discord

labels = json.loads(text("alertmanager/bodies"))[0]["labels"]
assert (labels["array"], labels["disk"]) == (NAME, SERIAL), labels

ntfy = email.message_from_string(text("ntfy/requests").split("\r\n", 1)[1], policy=email.policy.default)
assert SHOWN in ntfy["Title"] and "Bcc" not in ntfy and SHOWN in text("ntfy/bodies"), ntfy

mail = email.message_from_string(text("mail"), policy=email.policy.strict)
assert text("mail").isascii() and "Bcc" not in mail and mail["To"] == "root", mail
assert SHOWN in mail["Subject"] and "é" in mail["Subject"] and SHOWN in mail.get_content(), mail

assert len(text("log").splitlines()) == 1 and SHOWN in text("log")
assert 'array="a\\"b\' $(touch pwned)\\nBcc' in text("metrics")
assert not os.path.exists("pwned")

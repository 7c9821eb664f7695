#!/usr/bin/python3
"""An Ansible module over mdkeep's JSON."""

import json

from ansible.module_utils.basic import AnsibleModule

DOCUMENTATION = """
module: mdkeep
short_description: Run a verb of mdkeep
description:
  - Runs any verb that writes. Each is safe to run twice, and reports a change only if it made one.
  - In check mode it gives the plan, and changes nothing.
options:
  verb:
    description: The verb, such as C(create) or C(alert add).
    type: str
    required: true
  operands:
    description: The words that follow it.
    type: list
    elements: str
    default: []
  options:
    description: Its options, without dashes. C(true) gives a flag, and a list repeats the option.
    type: dict
    default: {}
  agree:
    description: Agree to a plan that puts data or redundancy at risk, as C(--yes) does.
    type: bool
    default: false
"""

EXIT_TROUBLE = 4


def option_words(options):
    for name, values in options.items():
        for value in values if isinstance(values, list) else [values]:
            if value is not False and value is not None:
                yield "--" + name.replace("_", "-") + ("" if value is True else "=%s" % value)


def main():
    module = AnsibleModule(
        argument_spec={
            "verb": {"type": "str", "required": True},
            "operands": {"type": "list", "elements": "str", "default": []},
            "options": {"type": "dict", "default": {}},
            "agree": {"type": "bool", "default": False},
        },
        supports_check_mode=True,
    )
    given = module.params
    options = {**given["options"], "json": True, "yes": given["agree"], "dry-run": module.check_mode}
    command = [module.get_bin_path("mdkeep", required=True), *given["verb"].split(), *option_words(options)]
    status, output, errors = module.run_command(command + ["--", *given["operands"]], expand_user_and_vars=False)
    if not output:
        module.fail_json(msg=errors, rc=status)
    result = json.loads(output)
    if module.check_mode:
        result["changed"] = any(plan["steps"] for plan in result.get("plans", []))
        # An earlier task may be the one that makes the array.
        if result.get("error", {}).get("code") == "no-such-array":
            module.exit_json(changed=True, msg=result["error"]["message"])
    if status == EXIT_TROUBLE:
        module.fail_json(msg="an array is in trouble", rc=status, **result)
    if status:
        module.fail_json(msg=result["error"]["message"], rc=status, **result)
    module.exit_json(**result)


if __name__ == "__main__":
    main()

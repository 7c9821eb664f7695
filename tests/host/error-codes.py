"""Usage: error-codes.py SRC [FILE]... Prints each code that the source can put into a struct error.

With files, it prints the codes that those give to faults and notices by name.
"""
import pathlib
import re
import sys

TOKEN = re.compile(r'''/\*.*?\*/|"(?:\\.|[^"\\])*"|'(?:\\.|[^'\\])*'|\w+|\S''', re.S)
# The functions that take a code, and its place among their arguments.
SETTERS = {"error_set": 2, "error_fail": 1, "error_refuse": 1}
FINDERS = {"finding_add": 1, "verdict_add_fault": 1}


def arguments(tokens, start):
    """The tokens of each argument, for the bracket that opens at start."""
    found, depth = [[]], 0
    for token in tokens[start + 1:]:
        depth += (token in "([{") - (token in ")]}")
        if depth < 0:
            return found
        if token == "," and depth == 0:
            found.append([])
        else:
            found[-1].append(token)


def codes_of(path, constants, callees):
    text = path.read_text()
    tokens = [token for token in TOKEN.findall(text) if not token.startswith("/*")]
    setters = dict(callees)
    # A function of this file may pass a code on.
    for name, before in re.findall(r"^static int (\w+)\(([^)]*)const char \*code\b", text, re.M):
        setters[name] = before.count(",")
    variables = dict(re.findall(r"const char \*(\w+) = code_name\((\w+)\)", text))
    for index, token in enumerate(tokens):
        if token not in setters or tokens[index + 1] != "(":
            continue
        words = [variables.get(word, word) for word in arguments(tokens, index + 1)[setters[token]]]
        codes = [constants.get(word) or word.strip('"') for word in words if word in constants or word[0] == '"']
        if not codes and callees is SETTERS and words not in (["code"], ["const", "char", "*", "code"]):
            sys.exit(f"{path}: cannot tell the code in {' '.join(words)}")
        yield from codes


source = pathlib.Path(sys.argv[1])
names = dict(re.findall(r'\[(CODE_\w+)\] = "(.*)"', (source / "core/base/code.c").read_text()))
files = [pathlib.Path(name) for name in sys.argv[2:]]
found = {code for path in files or source.rglob("*.[ch]") for code in codes_of(path, names, FINDERS if files else SETTERS)}
print("\n".join(sorted(found)))

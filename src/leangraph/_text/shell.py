"""What a shell command would run, and which files it would write."""

import posixpath
import re
from collections.abc import Iterator

import tree_sitter_bash
from tree_sitter import Language, Node, Parser

from leangraph._text.actions import after_options

_BASH = Language(tree_sitter_bash.language())
_SHELLS = ("sh", "bash", "zsh", "dash", "ksh")
# Programs that run the command in their arguments, and those of their options that take a value.
_WRAPPERS = {
    "command": "",
    "doas": "-u -C",
    "env": "-u -C --unset --chdir",
    "exec": "-a",
    "nice": "-n --adjustment",
    "nohup": "",
    "stdbuf": "-i -o -e",
    "sudo": "-u -g -h -p -C -D -R -T -U --user --group --host --prompt --chdir",
    "time": "-f -o --format --output",
    "timeout": "-k -s --kill-after --signal",
    "xargs": "-a -d -E -I -J -L -n -P -s --arg-file --delimiter --max-args --max-procs",
}
_COMMANDS = ("command", "declaration_command", "unset_command")
_SUBSHELLS = ("subshell", "command_substitution", "process_substitution")
_NOT_WORDS = ("file_redirect", "herestring_redirect", "comment")
# Each command inside another's arguments is read again, so without a limit the cost is quadratic.
_DEEPEST = 8
_LONGEST_PATH = 1_024
_MOST_PIPES = 1_000
# It stands for a value that only running the command would give.
_UNKNOWN = "$_"


def read(command: str) -> tuple[list[list[str]], list[str]]:
    """The words of each command that would run, and the paths that would be written."""
    reader = _Reader()
    reader.script(command, ["."], 0)
    return reader.runs, reader.written


class _Reader:
    """A `folder` is a list of one path, which `cd` changes for the rest of that shell."""

    def __init__(self) -> None:
        self.runs: list[list[str]] = []
        self.written: list[str] = []

    def script(self, text: str, folder: list[str], depth: int) -> None:
        waiting = [(_parsed(text), folder)]
        late: dict[int, list[str]] = {}
        while waiting:
            node, folder = waiting.pop()
            if node.type in _SUBSHELLS:
                folder = list(folder)
            elif node.type == "redirected_statement":
                late.setdefault(node.children[0].end_byte, []).extend(_late_words(node))
            elif node.type in _COMMANDS:
                self.run([*_words(node), *late.pop(node.end_byte, ())], folder, depth)
            elif node.type == "file_redirect":
                writes = any(sign.type in (">", ">>", "&>", "&>>", ">|") for sign in node.children)
                if writes and (target := node.child_by_field_name("destination")):
                    self.write([_value(target)], folder)
            waiting += [(child, folder) for child in reversed(node.named_children)]

    def run(self, words: list[str], folder: list[str], depth: int) -> None:
        if not words or depth > _DEEPEST:
            return
        self.runs.append(words)
        program, arguments = posixpath.basename(words[0]).removesuffix(".exe"), words[1:]
        if program in _WRAPPERS:
            self.run(_wrapped(program, arguments), folder, depth + 1)
        elif program in _SHELLS:
            rest = after_options(arguments, "-o +o -O -eo -euo --rcfile")
            options = arguments[: len(arguments) - len(rest)]
            if rest and any(option[:2] != "--" and "c" in option[1:] for option in options):
                self.script(rest[0], list(folder), depth + 1)
        elif program == "eval":
            self.script(" ".join(arguments), folder, depth + 1)
        elif program == "find":
            for action in _find_actions(arguments):
                self.run(action, folder, depth + 1)
        elif program in ("cd", "pushd", "popd"):
            path = posixpath.join(folder[0], (after_options(arguments) or [_UNKNOWN])[0])
            folder[0] = posixpath.normpath(path) if _is_known(path) else _UNKNOWN
        elif program == "tee":
            self.write(after_options(arguments), folder)
        elif program == "sed" and any(re.match(r"-[Enrsz]*i|--in-place", a) for a in arguments):
            self.write(_sed_files(arguments), folder)

    def write(self, paths: list[str], folder: list[str]) -> None:
        joined = (posixpath.join(folder[0], path) for path in paths)
        self.written += filter(_is_known, joined)


def _parsed(text: str) -> Node:
    """The parser takes quadratic time over two kinds of malformed text, so both are cut short.

    One is a pipeline of thousands of commands. The other makes it read to the end again and again.
    """
    *piped, rest = text.split("|", _MOST_PIPES)
    source = "|".join([*piped, re.sub(r"\|+", ";", rest)]).encode("utf-8", "replace") + b"\n"
    reads_left = 1_000.0 + len(source)

    def chunk(start: int, _: object) -> bytes:
        nonlocal reads_left
        reads_left -= 1
        return source[start : start + 256] if reads_left > 0 else b""

    tree = Parser(_BASH).parse(chunk)
    reads_left = float("inf")  # A node reads its text through `chunk` too.
    return tree.root_node


def _is_known(path: str) -> bool:
    return len(path) <= _LONGEST_PATH and not re.match(r"(\./)?[$~]", path)


def _wrapped(program: str, arguments: list[str]) -> list[str]:
    if program == "command" and arguments[:1] in (["-v"], ["-V"]):
        return []
    rest = after_options(arguments, _WRAPPERS[program])[program == "timeout" :]
    start = next((at for at, word in enumerate(rest) if not re.match(r"\w+=", word)), len(rest))
    return rest[start:]


def _find_actions(arguments: list[str]) -> Iterator[list[str]]:
    start = 0
    for at, word in enumerate(arguments):
        if not start and word in ("-exec", "-execdir"):
            start = at + 1
        elif start and word in (";", "+"):
            yield arguments[start:at]
            start = 0


def _sed_files(arguments: list[str]) -> list[str]:
    """The first operand is the script, even after -e. On macOS, an empty one follows -i."""
    return [word for word in arguments if word and not word.startswith("-")][1:]


def _words(command: Node) -> list[str]:
    parts = [part for part in command.children if part.type not in _NOT_WORDS]
    if command.type == "command":
        parts = [part for part in parts if part.type != "variable_assignment"]
    return list(map(_value, parts))


def _late_words(statement: Node) -> Iterator[str]:
    """The grammar gives the arguments that follow a redirection to that redirection."""
    for redirect in statement.children_by_field_name("redirect"):
        yield from map(_value, redirect.children_by_field_name("destination")[1:])
        yield from map(_value, redirect.children_by_field_name("argument"))


def _value(node: Node) -> str:
    """A word without its quoting. A variable stays as it is written."""
    if node.type in _SUBSHELLS or (node.type == "expansion" and len(node.children) > 3):
        return _UNKNOWN
    if node.type in ("command_name", "concatenation", "variable_assignment"):
        return "".join(map(_value, node.children))
    if node.type == "string":
        return re.sub(r'\\(?:\n|([$`"\\]))', r"\1", _without_substitutions(node)[1:-1])
    text = _without_substitutions(node)
    if node.type in ("raw_string", "ansi_c_string"):
        return text.removeprefix("$")[1:-1]
    return re.sub(r"\\(.)", r"\1", text)


def _without_substitutions(node: Node) -> str:
    text, start, pieces = node.text or b"", 0, []
    for child in node.named_children:
        if child.type in _SUBSHELLS:
            # The grammar counts the spaces before a substitution as part of it.
            opening = len(own := child.text or b"") - len(own.lstrip())
            pieces.append(text[start : child.start_byte + opening - node.start_byte])
            start = child.end_byte - node.start_byte
    return _UNKNOWN.encode().join([*pieces, text[start:]]).decode("utf-8", "replace")

"""How a command is declared and parsed, and the options that several share."""

import argparse
import re
from collections.abc import Callable
from enum import IntEnum
from typing import TYPE_CHECKING, Any, NoReturn

from leangraph.errors import InputError

if TYPE_CHECKING:
    from leangraph._cli.call import Call

Argument = tuple[tuple[str, ...], dict[str, Any]]
Handler = Callable[["Call"], int | None]

# No real argument holds a NUL, so it can mark the ones that argparse must not read as options.
_LITERAL = "\0"
_SENTENCE = re.compile(r"-[^=\s]*\s")


class Exit(IntEnum):
    OK = 0
    ATTENTION = 1
    USAGE = 2
    NOT_FOUND = 3
    CONFLICT = 4
    FAILED = 5
    INTERRUPTED = 130


def arg(names: str, help: str, **options: Any) -> Argument:
    return tuple(names.split()), {"help": help, **options}


def flag(names: str, help: str) -> Argument:
    return arg(names, help, action="store_true")


def number(name: str, help: str, default: float | None = None, type: type = int) -> Argument:
    shown = "" if default is None else f" (default {default:g})"
    return arg(name, help + shown, type=type, default=default, metavar="N")


AS_OF = arg("--as-of", "read what was recorded by a day, time or revision", metavar="WHEN")
MAX_TOKENS = number("--max-tokens", "cut the answer to this budget")
OFFSET = number("--offset", "skip this many", 0)
SCOPE_OPTIONS = (
    arg(
        "--scope",
        "this scope and global, or * for all (default: this project)",
        dest="read_scope",
        metavar="SCOPE",
    ),
    flag("--all-scopes", "every scope"),
)
WRITE_SCOPE = arg("--scope", "such as global (default: this project)")
SHARE = flag("--share", "write to the repository's memory, for the whole team")
FACT_IDS = arg(
    "ids",
    "fact ids (- reads them from standard input), or with --entity, parts of their texts",
    nargs="+",
    metavar="ID",
)
OF_ENTITY = arg("--entity", "name facts by text, within this entity", metavar="NAME")
FACT_FILTERS = (
    arg("--kind", "only this kind"),
    arg("--tag", "only facts with this tag"),
    arg("--since", "only facts from this day or time on", metavar="WHEN"),
    arg("--until", "only facts up to this day or time", metavar="WHEN"),
    arg("--session", "only facts from this session"),
    arg("--metadata", "only facts whose metadata has these values", metavar="JSON"),
    flag("--include-superseded", "also facts that were replaced or retired"),
)
BLOCK_OPTIONS = (
    number("--limit", "at most this many facts", 8),
    number("--max-chars", "the block's budget", 1_500),
    MAX_TOKENS,
    *SCOPE_OPTIONS,
    *FACT_FILTERS,
)
COMMON = (
    arg("--store", "a .jsonl or .db file, or a postgresql:// URL", metavar="LOCATION"),
    arg("--namespace", "one of the store's separate memories", metavar="NAME"),
    arg("--agent", "who is writing, for the history (default cli)", metavar="NAME"),
    flag("--semantic", "also search by meaning (extra: semantic)"),
    flag("--with-team", "use the repository's memory beside --store"),
    arg("--embedding-model", "--semantic with this model: a name or folder", metavar="MODEL"),
    flag("--json", "print JSON"),
    flag("-q --quiet", "print no confirmations or progress"),
    flag("-y --yes", "ask no questions"),
)


class _Parser(argparse.ArgumentParser):
    def error(self, message: str) -> NoReturn:
        raise InputError(f"{message.replace(_LITERAL, '')}. See `{self.prog} --help`.")


class Command:
    """A handler with its arguments. The handler's docstring is the help."""

    def __init__(self, run: Handler, example: str, arguments: tuple[Argument, ...]) -> None:
        self.name = run.__name__.rstrip("_").replace("_", "-")
        self.description = (run.__doc__ or "").replace("\n    ", "\n").strip()
        self.example = f"leangraph {self.name} {example}".rstrip()
        self.run = run
        self.arguments = arguments

    def parser(self) -> argparse.ArgumentParser:
        parser = _Parser(
            prog=f"leangraph {self.name}",
            description=self.description,
            epilog=f"example:\n  {self.example}",
            formatter_class=argparse.RawDescriptionHelpFormatter,
            allow_abbrev=False,
        )
        # `Call` reads these for every command, also for one that does not offer them.
        parser.set_defaults(as_of=None, share=False, read_scope=None, all_scopes=False)
        for names, options in self.arguments:
            parser.add_argument(*names, **options)
        places = parser.add_argument_group("for every command")
        for names, options in COMMON:
            places.add_argument(*names, **options)
        return parser

    def parse(self, arguments: list[str]) -> argparse.Namespace:
        """Options may stand anywhere. A sentence, or anything after `--`, is never an option."""
        if self.name == "mcp" and not {"-h", "--help"} & set(arguments):
            return self.parser().parse_args([], argparse.Namespace(passed_on=arguments))
        end = arguments.index("--") if "--" in arguments else len(arguments)
        marked = [
            _LITERAL + word if at > end or _SENTENCE.match(word) else word
            for at, word in enumerate(arguments)
            if at != end
        ]
        parsed = vars(self.parser().parse_intermixed_args(marked))
        return argparse.Namespace(**{name: _unmarked(value) for name, value in parsed.items()})


def _unmarked(value: object) -> object:
    if isinstance(value, list):
        return [_unmarked(item) for item in value]
    return value.removeprefix(_LITERAL) if isinstance(value, str) else value


def command(example: str, *arguments: Argument) -> Callable[[Handler], Command]:
    """Declare a command. `example` is what follows its name."""
    return lambda run: Command(run, example, arguments)

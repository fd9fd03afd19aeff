"""Lines that fit a token budget."""

from collections.abc import Callable, Iterable, Sequence

from leangraph._text.tokens import clip, cost

UNLIMITED = 2**62


class Page:
    """Takes lines until the budget, less a reserve for the closing line, is spent."""

    def __init__(self, max_tokens: int | None, reserve: str = "") -> None:
        self._budget = UNLIMITED if max_tokens is None else max_tokens * 4
        self.room = self._budget - (cost(reserve) if reserve else 0)
        self.lines: list[str] = []
        self._paid: list[tuple[str, int]] = []

    def take(self, *lines: str) -> bool:
        """Pay for lines that the caller will place itself; all of them or none."""
        price = cost(text := "".join(["\n" + line for line in lines]))
        if price > self.room and len(self._paid) > 1:
            # Lines cost a little less together than apart, so the page may have room after all.
            together = "".join(paid for paid, _ in self._paid)
            self.room += sum(each for _, each in self._paid) - (spent := cost(together))
            self._paid = [(together, spent)]
        if price > self.room:
            return False
        self.room -= price
        self._paid.append((text, price))
        return True

    def add(self, *lines: str) -> bool:
        taken = self.take(*lines)
        if taken:
            self.lines.extend(lines)
        return taken

    def clipped(self, line: str) -> str:
        """A line, cut so that it fits the room that is left."""
        return clip("\n" + line, self.room)[1:]

    def add_start(self, line: str) -> bool:
        """Add a line, cut to the room that is left."""
        start = self.clipped(line)
        return bool(start) and self.add(start)

    def fill(self, lines: Iterable[str]) -> int:
        """Add lines in order while they fit. The first is cut to fit, so paging always advances."""
        shown = 0
        for line in lines:
            if not self.add(line):
                return shown or int(self.add_start(line))
            shown += 1
        return shown

    def text(self, closing: str = "") -> str:
        return clip("\n".join([*self.lines, closing] if closing else self.lines), self._budget)


def more(count: int, argument: str) -> str:
    return f"({count:,} more: {argument})" if count > 0 else ""


def paged(
    heading: str,
    lines: Sequence[str],
    closing: Callable[[int], str],
    max_tokens: int | None,
) -> tuple[str, int]:
    """A heading and as many lines as fit. `closing(shown)` says how to get the rest."""
    whole = Page(max_tokens, closing(len(lines)))
    if whole.add(*filter(None, [heading]), *lines):
        return whole.text(closing(len(lines))), len(lines)
    page = Page(max_tokens, closing(0) + "0" * 8)
    if heading:
        page.add_start(clip(heading, max(page.room // 2, 80)))
    shown = page.fill(lines)
    return page.text(closing(shown)), shown

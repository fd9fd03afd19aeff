"""What a prompt asks for, apart from what its client has put around it."""

import re

from leangraph._text.common_words import REPLIES
from leangraph._text.english import is_grammar, is_vague
from leangraph._text.languages import wording
from leangraph._text.words import query_tokens

# Clients wrap what they add in tags such as <system-reminder>. HTML has no - or _ in its names.
_OPENING = re.compile(
    r"^[ \t]*<([a-z][a-z0-9]{0,30}[-_][\w-]{1,40})(?: [^<>\n]{0,300})?>", re.I | re.M
)
_USERS_OWN = re.compile(r"user[-_](?:query|request|prompt|message|input)|command-args", re.I)
_REPORTS = re.compile(
    r"\s*(?:<[\w-]{0,30}(?:notification|teammate-message|turn_aborted)\b|\[Request interrupted"
    r"|\[SYSTEM\b|Caveat: The messages below|Stop hook feedback"
    r"|This session is being continued from a previous conversation)"
)
_REPLY_WORDS = """
agreed ahead alright approved awesome carry continue cool correct done exactly excellent fine good
great hello hey hi hmm k keep lgtm next nice nope now oh ok okay perfect proceed retry right sorry
sounds stop sure thank thx wait well y yeah yep yes yup
"""
_REPLIES = frozenset(_REPLY_WORDS.split())
_RESUMES = (
    r"(?i)\b(?:where (?:were|was|are) (?:we|i)\b(?: at| up to)?"
    r"|where did (?:we|i) (?:leave off|stop|get to)"
    r"|what (?:were|was) (?:we|i) (?:doing|working on)|where (?:we|i) left off"
    r"|what(?:'s|’s| is) (?:left|pending|still open)(?: to do)?|catch me up)"
    r"(?: last time| again| yesterday)?\W*$"
)
_LISTS = (
    r"(?i)\W*(?:(?:what|which|are|is|list|show|me|all|any|the|my|our|user|project|standing|s)\W+)*"
    r"(?:(?P<rule>rules?|conventions)|(?P<preference>preferences?)"
    r"|(?P<pending>(?:pending|unfinished)(?: work| tasks?| items?)?|open tasks|to-?dos?))\W*"
)
_PERSONAL = (
    r"(?i)\b(?:i|my|mine|myself|we|our|ours|let['’]?s|(?:for|help|find|get|make) (?:me|us)"
    r"|should|recommend\w*|suggest\w*|advi[cs]e|ideas?|tips?|options|are some|best|good|great"
    r"|plan|pick|choose|book|buy|order|today|tonight|tomorrow|weekend)\b"
)
_SUM = r"\b\d[\d.,]{0,20}(?: ?[+*×÷^] ?\d[\d.,]{0,20})+"


def typed_by_user(prompt: str) -> str:
    """The prompt without the blocks that a program wrote. It is empty if a program wrote it all."""
    if _REPORTS.match(prompt):
        return ""
    kept, at = [], 0
    unclosed: set[str] = set()
    while (opening := _OPENING.search(prompt, at)) and len(unclosed) < 20:
        closing = f"</{opening[1]}>"
        end = -1 if closing in unclosed else prompt.find(closing, opening.end())
        if end < 0:
            unclosed.add(closing)
            kept.append(prompt[at : opening.end()])
            at = opening.end()
            continue
        kept.append(prompt[at : opening.start()])
        if _USERS_OWN.fullmatch(opening[1]):
            kept.append(prompt[opening.end() : end])
        # What follows on the same line counts as the start of a line.
        prompt, at = prompt[end + len(closing) :], 0
        if len(kept) > 400:
            break
    return " ".join([*kept, prompt[at:]]).strip()


def asks_to_resume(prompt: str) -> bool:
    """Whether it is "where were we?", which names no subject and is answered by the brief."""
    return len(prompt) < 80 and re.search(_RESUMES, prompt) is not None


def role_asked_for(query: str) -> str | None:
    """The role that a query such as "rules" or "pending work" names, if it says nothing else."""
    named = re.fullmatch(_LISTS, query) if len(query) < 80 else None
    return named.lastgroup if named else None


def both_ends(text: str, most: int) -> str:
    """A long prompt is mostly pasted material, and the request is at one of its ends."""
    return text if len(text) <= most else f"{text[: most // 2]}\n{text[-most // 2 :]}"


def has_subject(prompt: str) -> bool:
    """False for filler such as "do it" or "ok, thanks", whose words would match by chance."""
    shown = wording(prompt[:2_000])
    said = {token.whole for token in query_tokens(re.sub(_SUM, " ", prompt[:2_000]))}
    said -= shown.function_words | shown.vague_words | REPLIES
    subjects = (w for w in said if not (is_grammar(w) or is_vague(w) or w in _REPLIES))
    return len(prompt) > 2_000 or not all(map(is_numeral, subjects))


def is_numeral(word: str) -> bool:
    """Whether it is a number too short to identify anything, as a port's or a ticket's does."""
    return word.isdigit() and len(word) < 3


def is_personal(prompt: str) -> bool:
    """Whether the user speaks of themselves or wants advice, so that their tastes may matter.

    Only English is understood. A prompt in another language is taken to be personal.
    """
    prompt = both_ends(prompt, 2_000)
    return re.search(_PERSONAL, prompt) is not None or bool(wording(prompt).languages)

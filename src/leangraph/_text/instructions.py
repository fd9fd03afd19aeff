"""Whether a prompt reads like a correction or a standing instruction. Only English is known."""

import re

# A longer prompt is a plan or pasted material, whose "never" and "do not" are about one task.
_LONGEST = 1_000
_QUOTED = r"(?s)```.*?(?:```|\Z)|`[^`\n]*`|\"[^\"\n]*\"|“[^”\n]*”|(?m:^>[^\n]*)"
_SENTENCE = r"(?:[^.!?\n]|[.!?](?=\w))+[.!?]*"
_CLAUSE = r"(?:^\W*|[,;:] |\s[-–—] |\b(?:please|and|but|also|just|so) )"
_STANDING = (
    r"\b(?:from now on|going forward|in (?:the )?future,|next time|as a rule|how many times"
    r"|i (?:\w+ )?(?:told|asked) you|i (?:already |just )?said"
    r"|i did(?:n'?t| not) (?:ask|tell|say|want)"
    r"|i (?:just )?meant?|i was talking about|(?:reverted|undid) your|let'?s not"
    r"|you (?:keep|forgot|always|were supposed)|why (?:did|do|are|would) you)\b"
)
_ORDER = (
    rf"{_CLAUSE}(?:always|never(?! ?mind)|avoid|prefer|stop \w+ing|remember(?: to| that|:)"
    r"|(?:don'?t|do not)(?! (?:worry|know|think|see|understand|care|mind|get)\b)) "
    r"|\b(?:we|you|i) (?:(?:should|must) )?(?:always|never|only use|prefer|(?:don'?t|do not) use)\b"
    r"|\b(?:you|we) (?:\w+ )?(?:should|must)(?:n'?t| not)\b|\bi (?:don'?t|do not) want\b"
    r"|\b(?:should|must) (?:always|never)\b"
    r"|^\W*(?:no|nope|wrong|oops|whoa|woah)[,.!]? (?!need|problem|worries|thanks|idea)\w"
    r"|\b(?:that|this)(?:'s| is) (?:wrong|incorrect|not (?:right|what|how|the right))\b"
    r"|\buse \S+(?: \S+){0,3}(?:, not| instead of| rather than) "
)


def looks_like_correction(prompt: str) -> bool:
    """A guess from the wording. Give it only what a person typed."""
    if len(prompt) > 20 * _LONGEST:
        return False
    own = re.sub(_QUOTED, "_", prompt).lower().replace("’", "'")
    if len(own) > _LONGEST:
        return False
    statements = (s for s in re.findall(_SENTENCE, own) if not s.endswith("?"))
    return bool(re.search(_STANDING, own)) or any(re.search(_ORDER, s) for s in statements)

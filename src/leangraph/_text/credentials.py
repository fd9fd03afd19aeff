"""Recognises credentials that cannot be mistaken for anything else."""

import re
from functools import cache

_URL_PASSWORD = "a URL with a password"
_KINDS = {
    "a private key": r"-----BEGIN [A-Z0-9 ]{0,30}PRIVATE KEY(?: BLOCK)?-----"
    r"(?:\s|\\n|[A-Za-z-]{1,20}: [^\n\\]{1,80}(?=\n|\\n)){0,12}(?P<secret>[A-Za-z0-9+/]{16,})",
    "an AWS access key": r"\b(?:AKIA|ASIA)(?P<secret>[A-Z0-9]{16})\b",
    "an AWS secret key": r"(?i:aws.?secret.?access.?key)\W{1,5}(?P<secret>[A-Za-z0-9/+]{40})",
    "a GitHub token": r"\b(?:gh[pousr]|github_pat)_(?P<secret>\w{30,})",
    "a GitLab token": r"\bglpat-(?P<secret>[\w-]{20,})",
    "a Slack token": r"\bxox[abeprs]-(?P<secret>\d[\w-]{18,})",
    "a Slack webhook": r"hooks\.slack\.com/services/T\w+/B\w+/(?P<secret>\w{20,})",
    "a Stripe key": r"\b[sr]k_(?:live|test)_(?P<secret>[A-Za-z0-9]{20,})",
    "a Google API key": r"\bAIza(?P<secret>[\w-]{35})",
    "a model API key": r"(?<![\w-])sk-(?:ant-[a-z]+\d*-|proj-|svcacct-|admin-|or-v1-"
    r"|(?=[A-Za-z0-9]{32}))(?P<secret>[\w-]{20,})",
    "a package registry token": r"\b(?:npm_|pypi-AgE|hf_)(?P<secret>[A-Za-z0-9]{30,})",
    "a SendGrid key": r"\bSG\.[\w-]{22}\.(?P<secret>[\w-]{43})",
    "an Azure storage key": r"AccountKey=(?P<secret>[A-Za-z0-9+/]{60,})",
    "a signed web token": r"(?<![\w-])eyJ[\w-]{10,}\.eyJ[\w-]{10,}\.(?P<secret>[\w-]{20,})",
    "a service token": r"(?<![\w-])(?:xapp-1-|GOCSPX-|ya29\.|whsec_|gsk_|xai-|dop_v1_|shpat_|hvs\."
    r"|AGE-SECRET-KEY-1)(?P<secret>[\w-]{24,})",
    # Not a port before a path, and not an image's tag before its digest.
    _URL_PASSWORD: r"://[^\s:/?#\[]{0,100}:(?!\d*[/?#])(?P<secret>[^\s@]{1,200})"
    r"@(?!sha256:)[\w\[]",
}
# Every kind but the URL has such a run. Most texts have none, and need no other pattern.
_LONG_RUN = re.compile(r"[\w+/-]{16}", re.ASCII)
_PLACEHOLDER = (
    # A template's slot, or a variable as shells and PowerShell spell it.
    r"^(?:[<{%\[]|\$[{(]|\$env:|\$[A-Za-z_]+$|\$[A-Z][A-Z\d_]*$|\$[a-z][a-z\d]*(?:_[a-z\d]+)+$)"
    r"|\*\*|\.\.\.|…|^[A-Z]+(?:[_-][A-Z]+)+$"
    r"|(?i:x{6}|example|redacted|placeholder|^your[_-]|change.?me|^(.)\1*$"
    r"|^(?:my|db|your)?.?(?:pass(?:word|wd)?|pwd?|secret|token)$)"
)
# A part of a name between separators, such as "grok", "PROJ", "1234", "8x7b" or "YourKeyHere".
_NAME_PART = (
    r"\d{0,8}(?:[a-z]{1,20}|[A-Z]{1,20}|(?:[a-z]{2,16})?(?:[A-Z][a-z]{2,16}|API|DB|My)+)?\d{0,8}"
    r"|[a-z\d]{1,7}"
)
_WORD = r"[A-Z]?[a-z]+|[A-Z]+(?![a-z])"
# The last word of a name that describes a password, such as "personal-access-token".
_DESCRIBES_A_SECRET = {"password", "passwd", "pass", "pwd", "pw", "secret", "token", "key", "here"}


def _words_of_name(text: str) -> list[str]:
    """The words in a name that a person made up. A random string gives none."""
    parts = re.split(r"[-_.]", text)
    if not all(re.fullmatch(_NAME_PART, part) for part in parts):
        return []
    return [word.lower() for word in re.findall(_WORD, text)]


def _is_harmless(kind: str, secret: str) -> bool:
    if re.search(_PLACEHOLDER, secret):
        return True
    words = _words_of_name(secret)
    if kind == _URL_PASSWORD:
        # A real password may be ordinary words, so only a description of one passes.
        return bool(words) and words[-1] in _DESCRIBES_A_SECRET and not secret[-1].isdigit()
    # A real token is random, so words mean that this is a model, a branch or a sample.
    return sum(len(word) > 2 and not set(word).isdisjoint("aeiouy") for word in words) > 1


@cache
def _patterns() -> dict[str, re.Pattern[str]]:
    return {kind: re.compile(pattern, re.ASCII) for kind, pattern in _KINDS.items()}


def credential_in(text: str) -> str | None:
    """The kind of the first credential in a text, never its value."""
    if "://" not in text and not _LONG_RUN.search(text):
        return None
    for kind, pattern in _patterns().items():
        if not all(_is_harmless(kind, match["secret"]) for match in pattern.finditer(text)):
            return kind
    return None


def redacted(text: str) -> str:
    """A caller's text as an error may repeat it."""
    kind = credential_in(text)
    return f"(text with {kind})" if kind else text

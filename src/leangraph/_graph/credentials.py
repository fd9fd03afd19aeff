"""Recognises credentials that cannot be mistaken for anything else."""

import re
from functools import cache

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
    "a URL with a password": r"://[^\s:/?#\[]{0,100}:(?!\d*[/?#])(?P<secret>[^\s@]{1,200})"
    r"@(?!sha256:)[\w\[]",
}
_PLACEHOLDER = (
    r"^(?:[<{%\[]|\$[{(]|\$[A-Za-z_]+$)|\*\*|\.\.\.|…|^[A-Z]+(?:[_-][A-Z]+)+$"
    r"|(?i:x{6}|example|redacted|placeholder|^your[_-]|change.?me|^(.)\1*$"
    r"|^(?:my|db|your)?.?(?:pass(?:word|wd)?|pwd?|secret|token)$)"
)
# A token is random. A password may be ordinary words.
_WORDS = r"[a-z]+(?:[_-][a-z]+)+\d{0,4}"


@cache
def _patterns() -> dict[str, re.Pattern[str]]:
    return {kind: re.compile(pattern, re.ASCII) for kind, pattern in _KINDS.items()}


def credential_in(text: str) -> str | None:
    """The kind of the first credential in a text, never its value."""
    for kind, pattern in _patterns().items():
        for secret in (match["secret"] for match in pattern.finditer(text)):
            prose = "password" not in kind and re.fullmatch(_WORDS, secret)
            if not prose and not re.search(_PLACEHOLDER, secret):
                return kind
    return None


def redacted(text: str) -> str:
    """A caller's text as an error may repeat it."""
    kind = credential_in(text)
    return f"(text with {kind})" if kind else text

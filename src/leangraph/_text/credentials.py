"""Finds secrets in text, in time that is linear in its length.

`credential_in` knows the forms that cannot be anything else, and is grounds to refuse a write.
`masked` also goes by the words before a value, since a wrong guess costs only that value.
"""

import re
from collections.abc import Iterator
from functools import cache

MASK = "***"
_AWS_KEY = "an AWS access key"
_URL_PASSWORD = "a URL with a password"
_KINDS = {
    "a private key": r"-----BEGIN [A-Z0-9 ]{0,30}PRIVATE KEY(?: BLOCK)?-----"
    r"(?:\s|\\n|[A-Za-z-]{1,20}: [^\n\\]{1,80}(?=\n|\\n)){0,12}"
    r"(?P<secret>[A-Za-z0-9+/]{16,}(?:(?:\s|\\[rn])++[A-Za-z0-9+/]{16,})*+=*)",
    _AWS_KEY: r"\b(?:AKIA|ASIA)(?P<secret>[A-Z0-9]{16})\b",
    "an AWS secret key": r"(?i:aws.?secret.?access.?key)\W{1,5}(?P<secret>[A-Za-z0-9/+]{40})",
    "a GitHub token": r"\b(?:gh[pousr]|github_pat)_(?P<secret>\w{30,})",
    "a GitLab token": r"\bglpat-(?P<secret>[\w-]{20,})",
    "a Slack token": r"\bxox[abeprs]-(?P<secret>\d[\w-]{18,})",
    "a Slack webhook": r"hooks\.slack\.com/services/T\w+/B\w+/(?P<secret>\w{20,})",
    "a Stripe key": r"\b[sr]k_(?:live|test)_(?P<secret>[A-Za-z0-9]{20,})",
    "a Google API key": r"\bAIza(?P<secret>[\w-]{35})",
    "a model API key": r"(?<![\w-])sk-(?:ant-[a-z]+\d*-|proj-|svcacct-|admin-|or-v1-"
    r"|(?=[A-Za-z0-9]{32}))(?P<secret>[\w-]{20,})",
    "a package registry token": r"\b(?:npm_|pypi-AgE|hf_)(?P<secret>[A-Za-z0-9]{30}[\w-]*)",
    "a SendGrid key": r"\bSG\.[\w-]{22}\.(?P<secret>[\w-]{43})",
    "an Azure storage key": r"AccountKey=(?P<secret>[A-Za-z0-9+/]{60,})",
    "a signed web token": r"(?<![\w-])eyJ[\w-]{10,}\.eyJ[\w-]{10,}\.(?P<secret>[\w-]{20,})",
    "a service token": r"(?<![\w-])(?:xapp-1-|GOCSPX-|ya29\.|whsec_|gsk_|xai-|dop_v1_|shpat_|hvs\."
    r"|sbp_|sb_secret_|lin_api_|ntn_|dckr_pat_|pplx-|tvly-|lsv2_pt_|glsa_|sntry[su]_|ATATT3"
    r"|AGE-SECRET-KEY-1)(?P<secret>[\w-]{24,})",
    # Not a port before a path or JDBC's properties, and not an image's tag before its digest.
    _URL_PASSWORD: r"://[^\s:/?#;\[]{0,100}:(?!\d*[/?#]|\d+;\w+=)(?P<secret>[^\s@]{1,200})"
    r"@(?!sha256:)[\w\[]",
}
# Every kind but the URL has such a run. Most texts have none, and need no other pattern.
_LONG_RUN = re.compile(r"[\w+/-]{16}", re.ASCII)
_PLACEHOLDER = (
    # A template's slot, or a variable as shells and PowerShell spell it.
    r"^(?:[#$]?\(|#\{|[<{%\[]|\$[{(]|\$env:|\$[A-Za-z_]+$|\$[A-Z][A-Z\d_]*$|\$[a-z][a-z\d]*(?:_[a-z\d]+)+$)"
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

_SECRET_NAME = (
    r"(?P<password>pass(?:word|wd|phrase)|(?:(?<![a-z])|(?-i:(?=P[a-z])))(?:pass(?! to)|pwd|pw))"
    r"|secret(?:[_-]?key(?:_base)?)?|token|credentials?|(?<![a-z])auth|authorization|bearer"
    r"|(?:api|access|private|signing|encryption|master|app|license|subscription)[ _-]?key"
    r"|cookie: [\w.-]{1,40}|(?<=[?&])sig|amz-signature"
    r"|(?-i:_KEY)|\b(?:(?:my|our) (?:\w{1,20} )?|the |this )key"
)
# A quoted value, or one that ends at a space or at the next setting, as in a query string.
_VALUE = (
    r"""(?:\\?(?P<quote>["'`])(?P<quoted>(?:(?!\\?(?P=quote))[^\n]){1,200}+)\\?(?P=quote)"""
    r"""|["'`]?(?P<bare>(?:(?![&;,][\w-]{1,30}=|</|\\[n"])[^\s"'`])++))"""
)
_NAMED = (
    rf"""(?=[pstcabelmo_])(?:{_SECRET_NAME})(?:\\?["'`*\]]{{0,2}}[ \t]{{0,20}}"""
    r"(?P<assigned>(?:: ?str(?:ing)? ?)?=>?(?!=)|:=?|(?<! )>)(?:\*\* )?[ \t]{0,20}"
    r"|(?: (?:for|of|on|to)(?: \S{1,40}){1,3}?)? (?:is|was|to)(?: now)?:? | )"
    # In "token: password=x", the second name is the one that has a value.
    r"(?:(?:bearer|basic|token) )?"
    r"(?!-{0,2}\w{0,30}(?:pass(?:word)?|secret|token|key)(?:[:=]| \S))" + _VALUE
)
_IN_COMMAND = (
    r"\b(?:(?:mysql|mariadb)\w{0,10} [^\n|;]{0,200}?(?<= )-p"
    r"|(?:sshpass|docker login)(?: [^\n|;]{0,200}?)? -p ?|redis-cli(?: [^\n|;]{0,200}?)? -a "
    r"""|curl(?: [^\n|;]{0,200}?)? (?:-u|--user) ?["']?[^\s:]{1,100}:)""" + _VALUE
)
# Most texts have none of these, and a hook then need not compile the two patterns above.
_NAME_HINTS = (
    "pass",
    "pw",
    "secret",
    "token",
    "credential",
    "auth",
    "bearer",
    "key",
    "cookie",
    "sig",
)
_COMMAND_HINTS = ("mysql", "mariadb", "sshpass", "docker login", "redis-cli", "curl ")
# A variable, a call, a path or an address says where a secret is.
_REFERENCE = (
    r"[A-Za-z_]\w{0,60}(?:(?:\??\.|::|->)[A-Za-z_]\w{0,60}){0,9}[(\[<]"
    r"|(?:[A-Za-z_]{1,30}\d?\??\.){1,9}[A-Za-z_]\w{0,40}$|\$\d$|\$[A-Z_]{2}|--?[a-z-]+$"
    r"|(?:~|\.{1,2})/|/[a-z.]{1,20}/|[A-Z]:\\|\w{1,20}://|arn:"
    r"|[a-z_.@-]{1,40}(?:/[\w.-]{1,40}){1,9}(?::[\d-]+)?$|[\w-]{1,60}\.[a-z]{1,4}(?::[\d-]+)?$"
)
_TERM = (
    r"(?i:true|false|null|none|nil|undefined|str(?:ing)?|required|optional|yes|no"
    r"|(?:sha|md|aes|rsa|utf|base|argon|pbkdf|oauth|[her]s|v)-?\d+\w{0,3}|\d+[a-z]{0,2}-[a-z-]+)"
)
_WHOLE_PRIVATE_KEY = r"PRIVATE KEY(?: BLOCK)?-----((?:[^-]|-(?!----))++)-----END"
_AWS_SECRET = r"(?<![A-Za-z0-9/+])(?![0-9a-f]{40})[A-Za-z0-9/+]{40}(?![A-Za-z0-9/+])"


def _words_of_name(text: str) -> list[str]:
    """The words in a name that a person made up. A random string gives none."""
    parts = re.split(r"[-_.]", text)
    if not all(re.fullmatch(_NAME_PART, part) for part in parts):
        return []
    return [word.lower() for word in re.findall(_WORD, text)]


def _is_harmless(kind: str, secret: str) -> bool:
    if re.search(_PLACEHOLDER, secret.strip("\"'`\\")):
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


def _credentials(text: str) -> Iterator[tuple[str, tuple[int, int]]]:
    if "://" in text or _LONG_RUN.search(text):
        for kind, pattern in _patterns().items():
            for match in pattern.finditer(text):
                if not _is_harmless(kind, match["secret"]):
                    yield kind, match.span("secret")


def credential_in(text: str) -> str | None:
    """The kind of the first credential in a text, never its value."""
    return next((kind for kind, _ in _credentials(text)), None)


def _is_random(value: str) -> bool:
    if len(value) < 8 or not re.fullmatch(r"[!-~]+", value) or not re.search("[A-Za-z]", value):
        return False
    if re.search(r"\d", value):
        return not _is_harmless("", value) and (len(value) > 15 or "-" not in value)
    return len(value) > 15 and value.isalpha() and not _words_of_name(value)


def _is_secret(value: str, *, password: bool, literal: bool) -> bool:
    """`literal` says that the value stands where prose and a program's variables do not."""
    if len(value) < 4 or re.fullmatch(_TERM, value) or _is_harmless(_URL_PASSWORD, value):
        return False
    if re.match(_REFERENCE, value):
        return False
    if not password:
        return _is_random(value)
    if literal:
        return not re.search(r"(?i)password|^\s|\s$", value) or _is_random(value)
    has_letter = re.search(r"[^\W\d]", value)
    return bool(re.search(r"\d|[!@#$%^&]\w", value) and has_letter) or _is_random(value)


def _values(pattern: str, text: str) -> Iterator[tuple[int, int]]:
    for match in re.finditer(pattern, text):
        group = "quoted" if match["quote"] else "bare"
        value = match[group] if match["quote"] else match[group].rstrip(".,;:?)]}")
        if "password" not in match.re.groupindex:
            password = literal = True
        else:
            name, sign = match["password"] or "", match["assigned"]
            # "pass" is also a verb and a test's result.
            password = len(name) > 4 or bool(name and sign and (name.isupper() or match["quote"]))
            password = password or match[0].startswith("SECRET=")
            # A call's keyword argument ends in a comma or a bracket, and is often a variable.
            is_setting = sign == ">" or (f"={value}" in match[0] and match[0][-1] not in ",)")
            is_pin = bool(sign or " is " in match[0]) and value.isdecimal()
            literal = is_setting or is_pin or bool(match["quote"] and (sign or " is " in match[0]))
        if _is_secret(value, password=password, literal=literal):
            yield match.start(group), match.start(group) + len(value)


def _secrets(text: str) -> Iterator[tuple[int, int]]:
    known = list(_credentials(text))
    yield from (span for _, span in known)
    if any(kind == _AWS_KEY for kind, _ in known):
        # The key's other half has no prefix, and is usually pasted beside it.
        yield from (match.span() for match in re.finditer(_AWS_SECRET, text))
    if "-----END" in text:
        keys = re.finditer(_WHOLE_PRIVATE_KEY, text)
        yield from (key.span(1) for key in keys if re.search("[A-Za-z0-9+/]{32}", key[1]))
    lowered = text.lower()
    if any(hint in lowered for hint in _NAME_HINTS):
        yield from _values(f"(?i){_NAMED}", text)
    if any(hint in lowered for hint in _COMMAND_HINTS):
        yield from _values(_IN_COMMAND, text)


def masked(text: str) -> str:
    """The text with `MASK` in place of each secret. What only names a secret is left alone."""
    parts: list[str] = []
    done = 0
    for start, end in sorted(_secrets(text)):
        if start >= done:
            parts += text[done:start], MASK
        done = max(done, end)
    return "".join((*parts, text[done:]))


def redacted(text: str) -> str:
    """A caller's text as an error may repeat it."""
    kind = credential_in(text)
    return f"(text with {kind})" if kind else text

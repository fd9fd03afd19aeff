"""Makes a line of a project's file fit to be stored or shown."""

import posixpath
import re

from leangraph._project.tree import is_code
from leangraph._text.credentials import MASK, credential_in

LONGEST_LINE = 240
_SECRET_NAME = (
    r"(?i:(?:pass(?:word|wd|phrase)|secret)(?:\w{1,20}(?!\w|\W*\d+\W*$))?"
    r"|(?<![a-z])(?:pass|pwd?|auth)|token|credentials?|(?-i:_KEY)"
    r"|authorization|(?:api|access|private|secret|signing|encryption|master|app)[_-]?key)"
)
_QUOTED_SECRET = re.compile(
    rf"""({_SECRET_NAME}["'\]]*\s*(?::[\w &|\[\]]{{1,30}})?(?::=|=>|[:=,(]=?)\s*[a-z]?(["'`]))"""
    r"(?:\\.|(?!\2).)++"
)
# Settings and commands leave a value unquoted. In code, that is a variable or a call.
_BARE_SECRET = re.compile(
    rf"""((?:{_SECRET_NAME}\s*[:=>]\s*|(?i:--password|bearer)\s+))(?!["'`]|(?i:true|false)\b)\S.*"""
)
_RANDOM = re.compile(r"(?<![\w+/])(?=[\w+/]{0,80}\d[A-Za-z]+\d+[A-Za-z]+\d)[\w+/]{20,}=*")
_KEY_FILE = re.compile(r"^id_[a-z\d]+$|\.(?:pem|key)$|^[._](?:netrc|pgpass|htpasswd)$")
_KEY_BODY = re.compile(r"""["']?[A-Za-z\d+/]{60,}={0,2}(?:\\n)?["']?[ ,+]*""")
_ASSIGNED_NAME = re.compile(r"""[\w ."'-]{1,60}?\s*[:=](?!//)\s*""")


def masked(line: str, path: str) -> str:
    """Prepare a line for storing: strip its indentation, mask secrets, and cut it short."""
    # A secret is looked for before the cut, which could leave half of it unrecognisable.
    line = line.strip()[: LONGEST_LINE * 4]
    if _KEY_FILE.search(posixpath.basename(path)) or _KEY_BODY.fullmatch(line):
        return MASK
    if credential_in(line):
        name = _ASSIGNED_NAME.match(line)
        return name[0] + MASK if name and not credential_in(name[0]) else MASK
    line = _QUOTED_SECRET.sub(rf"\1{MASK}", line)
    if not is_code(path):
        line = _BARE_SECRET.sub(rf"\1{MASK}", line)
    return _RANDOM.sub(MASK, line)[:LONGEST_LINE]

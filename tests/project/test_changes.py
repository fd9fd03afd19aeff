"""What counts as a change to cited code."""

import attrs
import pytest

from leangraph._project.checkout import Checkout
from tests.project.citing import cited, doubt, write

PORT = "The database listens on port 5432."
CONNECT = 'db = connect(host="db", port=5432, timeout=30)'
HOOKS = "HOOKS = [\n    'start',\n    'stop',\n]"

# A fact, the code whose first line it cites, and that code later.
HARMLESS = {
    "moved": (PORT, CONNECT, f"import os\n\nif True:\n    {CONNECT}"),
    "respaced": (PORT, CONNECT, "db=connect( host='db',port=5432,timeout=30 );"),
    "spread": (PORT, CONNECT, 'db = connect(\n  host="db",\n  port=5432,\n  timeout=30,\n)'),
    "joined": (PORT, "port=5432,\ntimeout=30,\n)", CONNECT),
    "arguments spread": (PORT, "db, port=5432, wait=30\n)", "db,\nport=5432,\nwait=30,\n)"),
    "commented": (PORT, CONNECT, f"{CONNECT}  # not 5433"),
    "another argument": (PORT, CONNECT, CONNECT.replace("30", "60")),
    "another name": (PORT, CONNECT, CONNECT.replace("db =", "pool =")),
    "arguments reordered": (PORT, CONNECT, 'db = connect(port=5432, timeout=30, host="db")'),
    "annotated": ("Three retries.", "RETRIES = 3", "RETRIES: Final[int] = 3"),
    "annotated def": ("It tries 3 times.", "def get(u, n=3):", "def get(u: str, n: int = 3) -> R:"),
    "typescript": ("Limit is 5.", "const limit = 5", "export const limit: number | null = 5;"),
    "made a float": ("It waits 30 s.", "WAIT = 30", "WAIT = 30.0"),
    "digits grouped": ("Ten seconds.", "WAIT_MS = 10000", "WAIT_MS = 10_000"),
    "go": (
        "Reads time out in 5s.",
        "ReadTimeout: 5 * time.Second,",
        "ReadTimeout:   5*time.Second,",
    ),
    "chained": ("Names are sorted.", "names.filter(ok).sort()", "names\n  .filter(ok)\n  .sort()"),
    "version bumped": ("We use zod.", '"zod": "^3.1.0",', '"zod": "^3.22.4",'),
    "same major": ("We are on zod 3.", '"zod": "^3.1.0",', '"zod": "^3.22.4",'),
    "false respelled": ("Guests skip it.", "if (guest === false) {", "if (!guest) {"),
    "open list grew": ("There is a start hook.", HOOKS, HOOKS.replace("]", "    'tick',\n]")),
    "list joined": ("There are two hooks.", HOOKS, "HOOKS = ['start', 'stop']"),
    "not English": ("端口是 5432", CONNECT, CONNECT.replace("30", "60")),
}
OUTDATING = {
    "stated value": (PORT, CONNECT, CONNECT.replace("5432", "6432")),
    "longer value": ("Port 80.", "PORT = 80", "PORT = 8080"),
    "value in other units": ("Idle for 72 seconds.", "idle: 72000,", "idle: 5000,"),
    "value multiplied": ("The TTL is 30.", "TTL = 30", "TTL = 30 * 60"),
    "values swapped": ("Min is 1.", "f(min=1, max=9)", "f(min=9, max=1)"),
    "value not stated": ("See the setting.", "WORKERS = 4", "WORKERS = 8"),
    "spread and changed": (PORT, CONNECT, 'db = connect(\n host="db",\n port=1,\n timeout=30,\n)'),
    "switched off": ("Caching is on.", "cache: true", "cache: false"),
    "string": ("We hash with bcrypt.", 'HASHER = "bcrypt"', 'HASHER = "argon2"'),
    "stated version": ("We are on zod 3.", '"zod": "^3.1.0",', '"zod": "^4.0.0",'),
    "negated": ("Admins may delete.", "if user.is_admin:", "if not user.is_admin:"),
    "comparison": ("Adults are 18 or over.", "if age >= 18:", "if age > 18:"),
    "one more case": ("Only admins may.", "if user.admin:", "if user.admin or user.staff:"),
    "separator": ("Parts are joined by semicolons.", 'x = ";".join(p)', 'x = "; ".join(p)'),
    "tuple grew": ("Only two shells.", 'SHELLS = ("sh", "zsh")', 'SHELLS = ("sh", "zsh", "fish")'),
    "renamed": ("Call load_user first.", "def load_user(id):", "def load_user_by_id(id):"),
    "order": ("The code comes first, then the url.", "def go(code, url):", "def go(url, code):"),
    "closed list grew": ("There are two hooks.", HOOKS, HOOKS.replace("]", "    'tick',\n]")),
    "member removed": ("There is a stop hook.", HOOKS, HOOKS.replace("    'stop',\n", "")),
    "one of two types": ("A map[string]string.", "Keys map[string]string", "Keys map[string]any"),
    "commented out": (PORT, CONNECT, f"# {CONNECT}"),
    "deleted": (PORT, CONNECT, "print('hello')"),
    "lookalike remains": ("Capped at 100.", "max_rows = 100\nmax_cols = 100", "max_cols = 100"),
    "not English": ("端口是 5432", CONNECT, CONNECT.replace("5432", "6432")),
}


def verdict(root, text, before, after):
    fact = cited(write(root, {"app.py": before + "\n"}), text, "app.py:1")
    assert doubt(root, fact) is None
    return fact, doubt(write(root, {"app.py": after + "\n"}), fact)


@pytest.mark.parametrize("case", HARMLESS)
def test_a_change_that_the_fact_does_not_speak_of_raises_no_doubt(tmp_path, case):
    assert verdict(tmp_path, *HARMLESS[case])[1] is None


@pytest.mark.parametrize("case", OUTDATING)
def test_a_change_to_what_the_fact_says_raises_a_doubt_until_it_is_confirmed(tmp_path, case):
    fact, found = verdict(tmp_path, *OUTDATING[case])
    assert found is not None
    assert doubt(tmp_path, attrs.evolve(fact, cites=Checkout(tmp_path).confirm(fact))) is None


def test_a_doubt_gives_what_the_line_said_and_says_now(tmp_path):
    _, found = verdict(tmp_path, "Port 80.", "PORT = 80", "import os\nPORT = 443")
    assert (found.path, found.was, found.now) == ("app.py", "PORT = 80", "PORT = 443")
    assert found.mark == "app.py:2 now: PORT = 443"


def test_a_confirmed_fact_is_doubted_at_the_next_change(tmp_path):
    fact, _ = verdict(tmp_path, "The port is fixed.", "PORT = 80", "PORT = 443")
    confirmed = attrs.evolve(fact, cites=Checkout(tmp_path).confirm(fact))
    assert doubt(write(tmp_path, {"app.py": "PORT = 8443\n"}), confirmed).was == "PORT = 443"


@pytest.mark.parametrize(
    "layout",
    ["class Api:\n  wait = {}\nclass Job:\n  wait = {}\n", "[api]\nwait = {}\n[job]\nwait = {}\n"],
)
def test_of_two_equal_lines_only_the_cited_one_counts(tmp_path, layout):
    fact = cited(write(tmp_path, {"a.py": layout.format(30, 30)}), "It waits 30 s.", "a.py:4")
    assert doubt(write(tmp_path, {"a.py": layout.format(5, 30)}), fact) is None
    assert doubt(write(tmp_path, {"a.py": layout.format(30, 5)}), fact).now == "wait = 5"


@pytest.mark.parametrize("cite", ["src/db.py:2", "src/db.py"])
@pytest.mark.parametrize("new", ["src/storage.py", "src/store/db.py", "lib/deep/engine.py"])
def test_a_renamed_or_moved_file_is_no_change(tmp_path, cite, new):
    code = f"import os\n{CONNECT}\n"
    fact = cited(write(tmp_path, {"src/db.py": code}), PORT, cite)
    assert doubt(write(tmp_path, {"src/db.py": None, new: code}), fact) is None
    assert doubt(write(tmp_path, {new: None}), fact).mark == "src/db.py is gone"


def test_a_line_is_followed_into_another_file_but_not_into_a_copy(tmp_path):
    fact = cited(write(tmp_path, {"app.py": CONNECT}), PORT, "app.py:1")
    copies = ["tests/test_app.py", "dist/app.py", "README.md", "env/a.py", "tree/app.py"]
    write(tmp_path, {"app.py": "pass", "env/pyvenv.cfg": "", "tree/.git": ""})
    assert doubt(write(tmp_path, dict.fromkeys(copies, CONNECT)), fact) is not None
    assert doubt(write(tmp_path, {"store/pool.py": CONNECT}), fact) is None


def test_a_change_in_a_renamed_file_is_shown_there(tmp_path):
    fact = cited(write(tmp_path, {"db.py": CONNECT}), PORT, "db.py:1")
    write(tmp_path, {"db.py": None, "pool.py": CONNECT.replace("5432", "1")})
    assert doubt(tmp_path, fact).mark.startswith("pool.py:1 now: ")


def test_a_file_cited_without_a_line_must_keep_the_identifiers_that_the_fact_names(tmp_path):
    write(tmp_path, {"src/tax.py": "def add_vat(): ...\n"})
    fact = cited(tmp_path, "add_vat in src/tax.py rounds down.")
    assert doubt(write(tmp_path, {"src/tax.py": "def add_vat(x): ...\n"}), fact) is None
    assert doubt(write(tmp_path, {"src/tax.py": "def vat(): ...\n"}), fact).was == "add_vat"


def test_a_line_that_is_not_utf8_can_be_cited_and_checked(tmp_path):
    line = 'price = ("€", 5)'
    fact = cited(write(tmp_path, {"a.py": line.encode("cp1252")}), "The price is 5.", "a.py:1")
    assert doubt(tmp_path, fact) is None
    assert doubt(write(tmp_path, {"a.py": line.replace("5", "6").encode("cp1252")}), fact)


@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16", "latin-1"])
@pytest.mark.parametrize("newline", ["\r\n", "\r"])
def test_saving_a_file_in_another_form_is_no_change(tmp_path, encoding, newline):
    code = f"{CONNECT}\n# café\n"
    fact = cited(write(tmp_path, {"a.py": code}), PORT, "a.py:1")
    write(tmp_path, {"a.py": code.replace("\n", newline).encode(encoding)})
    assert doubt(tmp_path, fact) is None
    assert cited(tmp_path, PORT, "a.py:1").cites[0].text == CONNECT


@pytest.mark.parametrize(
    "elsewhere", ["func Get(key any) map[string][]string {\n\treturn", "Keys map[string]any\nn int"]
)
def test_similar_words_elsewhere_do_not_hide_a_change_on_the_cited_line(tmp_path, elsewhere):
    code = "type Context struct {\n\tKeys map[string]any\n}\n"
    fact = cited(write(tmp_path, {"a.go": code}), "Keys is a map[string]any.", "a.go:2")
    later = f"{code.replace('[string]', '[any]')}type Other struct {{\n{elsewhere}\n}}\n"
    assert doubt(write(tmp_path, {"a.go": later}), fact).now == "Keys map[any]any"


def test_a_similar_line_added_beside_the_cited_one_is_no_change(tmp_path):
    fact = cited(write(tmp_path, {"a.py": "import os\nmax_rows = 9\n"}), "9 rows.", "a.py:2")
    assert not doubt(write(tmp_path, {"a.py": "import os\nmax_rows_ui = 5\nmax_rows = 9\n"}), fact)

"""What can be cited, what is kept of it, and in which project it is checked."""

import os
import shutil
import sys

import attrs
import pytest

from leangraph._model import Citation
from leangraph._project.checkout import Checkout
from leangraph._project.evidence import Evidence
from leangraph._project.identity import find_project
from leangraph.errors import InputError
from tests.project.citing import cited, doubt, uncited, write

posix_only = pytest.mark.skipif(sys.platform == "win32", reason="needs links and named pipes")
SHOP = {
    "src/app.py": "import os\nPORT = 80\n\nWORKERS = 4\n",
    **{f"src/shop/{name}.py": f"def {name}_total(): ...\n" for name in ("cart", "tax", "stock")},
}


@pytest.fixture
def shop(tmp_path):
    return write(tmp_path / "shop", SHOP)


@pytest.mark.parametrize(
    "cite",
    [
        "src/app.py:2",
        "./src/app.py:2:7",
        "src\\app.py:2",
        "src/app.py#L2",
        "src/app.py:1-4",
        "{}:2",
    ],
)
def test_a_citation_keeps_what_the_line_said(shop, cite):
    [citation] = cited(shop, "The port is 80.", cite.format(shop / "src/app.py")).cites
    assert (citation.path, citation.line, citation.text) == ("src/app.py", 2, "PORT = 80")


def test_paths_in_the_text_are_cited_if_the_project_has_them(shop):
    text = (
        "See `src/app.py:2`, (src/shop/tax.py:99) and/or Node.js, ../x.py, src/new.py, src/shop/."
    )
    found = [(c.path, c.line) for c in cited(shop, text).cites]
    assert found == [("src/app.py", 2), ("src/shop/tax.py", None), ("src/shop", None)]


@pytest.mark.parametrize(
    ("cite", "cause"),
    [
        ("src/gone.py:1", "no such file"),
        ("", "no such file"),
        ("a" * 5_000, "no such file"),
        ("src/app.py:5", "has 4 lines"),
        ("src/app.py:0", "has 4 lines"),
        ("src/app.py:3", "blank"),
        ("src:1", "not a readable text file"),
        ("logo.png:1", "not a readable text file"),
        ("../secret.txt:1", "outside"),
        ("src/../../secret.txt", "outside"),
    ],
    ids=lambda value: value[:20],
)
def test_a_bad_citation_is_refused_with_its_cause(shop, cite, cause):
    write(shop, {"logo.png": b"\x89PNG\0", "../secret.txt": "hidden"})
    with pytest.raises(InputError, match=cause):
        cited(shop, "A fact.", cite)


@posix_only
def test_nothing_is_read_through_a_link_that_leads_outside(shop, tmp_path):
    fact = cited(shop, "The port is 80.", "src/app.py:2")
    outside = write(tmp_path / "outside", {"app.py": "PORT = 81\n"})
    (shop / "src/app.py").unlink()
    (shop / "src/app.py").symlink_to(outside / "app.py")
    (shop / "src/linked").symlink_to(outside)
    for cite in ("src/app.py:1", "src/linked/app.py:1"):
        with pytest.raises(InputError, match="outside"):
            cited(shop, "A fact.", cite)
        assert cited(shop, f"See {cite}.").cites == ()
    assert doubt(shop, fact).now is None


@pytest.mark.parametrize("path", ["../outside/app.py", "{}/app.py", "a\0b"])
def test_a_stored_citation_cannot_lead_outside(shop, tmp_path, path):
    outside = write(tmp_path / "outside", {"app.py": "LIMIT = 81\n"})
    citation = Citation(path=path.format(outside), line=1, text="LIMIT = 80")
    assert doubt(shop, uncited("The limit is 80.", cites=(citation,))).now is None


@posix_only
def test_a_named_pipe_is_never_opened(shop):
    fact = cited(shop, "The port is 80.", "src/app.py:2")
    (shop / "src/app.py").unlink()
    os.mkfifo(shop / "src/app.py")
    assert doubt(shop, fact).now is None


@pytest.mark.parametrize(
    ("path", "line", "secret"),
    [
        ("a.py", 'KEY = "{}"', "ghp_" + "q7Zp2Lw9Xk" * 4),
        ("a.py", 'URL = "postgres://shop:{}@db/shop"', "tr0ub4dor"),
        ("a.py", 'connect(user="shop", password="{}")', "hunter2"),
        ("a.py", 'DB_PASSWORD = os.getenv("DB_PASSWORD", "{}")', "hunter2"),
        ("a.ts", "const apiKey: string = '{}'", "hunter2"),
        ("a.json", '"client_secret": "{}",', "hunter2"),
        ("a.yml", "password: {}", "hunter2"),
        (".env", "SMTP_PASS={}", "hunter2"),
        (".env", "MAPS_KEY={}", "hunter2"),
        (".env", "PASSWORD_PROD={}", "hunter2"),
        ("pom.xml", "<password>{}</password>", "hunter2"),
        (".env", "SALT={}", "9f86d081884c7d659a2feaa0c55ad015"),
        ("id_rsa", "{}", "AAAECgb3Bl=="),
    ],
)
def test_a_credential_is_never_kept(tmp_path, path, line, secret):
    write(tmp_path, {path: line.format(secret)})
    fact = cited(tmp_path, f"The login is set in {path}:1")
    assert fact.cites[0].line == 1
    assert secret not in repr(fact.cites + cited(tmp_path, "The login.", path).cites)
    assert doubt(tmp_path, fact) is None


def test_a_credential_that_appears_later_is_not_shown(tmp_path):
    fact = cited(write(tmp_path, {"a.py": "password = None"}), "No password: None.", "a.py:1")
    assert doubt(write(tmp_path, {"a.py": 'password = "hunter2"'}), fact).now == 'password = "***"'


def test_a_setting_that_only_sounds_secret_is_checked(tmp_path):
    fact = cited(write(tmp_path, {"a.yml": "token_ttl: 60"}), "Tokens last 60 s.", "a.yml:1")
    assert doubt(write(tmp_path, {"a.yml": "token_ttl: 90"}), fact).now == "token_ttl: 90"


@pytest.mark.parametrize("manifest", [{}, {"package.json": '{\n  "name": "shop"\n}'}])
def test_a_fact_is_checked_in_every_copy_of_its_project_and_in_no_other(shop, tmp_path, manifest):
    fact = cited(write(shop, manifest), "The port is 80.", "src/app.py:2")
    change = {"src/app.py": "PORT = 443\n"}
    copy = write(shutil.copytree(shop, tmp_path / "copy"), change)
    blog = write(tmp_path / "blog", {**change, "src/blog/posts.py": "pass"})
    assert doubt(copy, fact).now == "PORT = 443"
    assert doubt(blog, fact) is None
    assert doubt(tmp_path / "missing", fact) is None
    assert Checkout(blog).confirm(fact) == fact.cites


def test_clones_of_a_repository_are_one_project_however_little_they_share(tmp_path):
    def clone(folder, name, code):
        config = f'[remote "origin"]\n\turl = https://example.org/acme/{name}.git\n'
        return write(tmp_path / folder, {".git/HEAD": "", ".git/config": config, "app.py": code})

    fact = cited(clone("first", "shop", "PORT = 80"), "The port is 80.", "app.py:1")
    assert doubt(clone("second", "shop", "pass"), fact) is not None
    assert doubt(clone("third", "blog", "PORT = 443"), fact) is None


def test_projects_made_from_one_template_are_told_apart_by_name(shop, tmp_path):
    fact = cited(write(shop, {"go.mod": "module x.org/shop"}), "Port 80.", "src/app.py:2")
    other = write(shutil.copytree(shop, tmp_path / "other"), {"src/app.py": "PORT = 443\n"})
    assert doubt(write(other, {"go.mod": "module x.org/blog"}), fact) is None
    assert doubt(write(other, {"go.mod": "module x.org/shop/v2"}), fact) is not None


def test_a_quick_check_reads_few_files_and_a_thorough_one_finds_a_distant_move(shop):
    fact = cited(shop, "Carts have a total.", "src/shop/cart.py:1")
    write(shop, {f"src/shop/m{n}.py": "pass\n" for n in range(200)})
    write(shop, {"src/shop/cart.py": None, "far/basket.py": SHOP["src/shop/cart.py"]})
    assert Checkout(shop).doubt(fact) is not None
    assert Checkout(shop).doubt(fact, thorough=True) is None


@pytest.mark.parametrize(
    ("text", "gone"),
    [
        ("Refunds are in src/shop/refunds.py.", "src/shop/refunds.py"),
        ("Refunds are in src/refunds.py.", "src/refunds.py"),
        ("Call refund_total in src/shop/cart.py.", "refund_total"),
        ("Call tax_total in src/shop/cart.py.", None),
        ("Tax is in src/tax.py.", None),
        ("We removed src/shop/refunds.py.", None),
        ("Posts are in src/blog/posts.py.", None),
        ("The entry point is src/index.ts.", None),
        ("Call render_post for each post.", None),
        ("src/shop/cart.py talks to PayPal.", None),
    ],
)
def test_an_uncited_fact_is_doubted_only_if_it_is_about_this_project(shop, text, gone):
    fact = uncited(text)
    found = Checkout(shop).doubt(fact, thorough=True)
    assert (found and found.mark) == (gone and f"{gone} is gone")
    confirmed = attrs.evolve(fact, cites=Checkout(shop).confirm(fact))
    assert doubt(shop, confirmed) is None


@pytest.mark.parametrize("sign", ["entity", "scope"])
def test_the_projects_name_or_scope_ties_an_uncited_fact_to_it(shop, sign):
    value = {"entity": "Shop", "scope": find_project(shop).scope}[sign]
    fact = uncited("Call refund_total() last.", **{sign: value})
    write(shop, {"memory.jsonl": fact.text})
    assert Checkout(shop).doubt(fact, thorough=True).was == "refund_total"


@pytest.mark.parametrize(
    ("rule", "gone"),
    [
        ("Never edit src/schema.py by hand.", "src/schema.py"),
        ("Queries should go in src/queries/", "src/queries/"),
        ("Never create src/utils.py.", None),
        ("Never call drop_tables().", None),
    ],
)
def test_a_rule_is_doubted_if_it_needs_a_path_that_is_gone(shop, rule, gone):
    found = Checkout(shop).doubt(uncited(rule, entity="Shop"), thorough=True)
    assert (found and found.path) == gone


def test_evidence_is_read_back_whole_and_later_fields_are_passed_over():
    evidence = Evidence(within="Api", folder="a; b=c", landmarks=("x,y.py", "100%.py"))
    assert Evidence.parse(f"{evidence}; later=1") == evidence
    assert str(Evidence(copies="2", landmarks=("a.py", "b.py"))) == "copies=2; landmarks=a.py,b.py"

"""Small projects on disk, and facts that cite them."""

from leangraph._model import Fact
from leangraph._project.checkout import Checkout


def write(root, files):
    """Writes each file, or removes it if its content is None."""
    for name, content in files.items():
        path = root / name
        if content is None:
            path.unlink()
        else:
            path.parent.mkdir(parents=True, exist_ok=True)
            path.write_bytes(content.encode() if isinstance(content, str) else content)
    return root


def cited(root, text, *cites, **fields):
    return uncited(text, cites=Checkout(root).cite(text, cites), **fields)


def uncited(text, entity="notes", **fields):
    return Fact(id="f", entity=entity, text=text, **fields)


def doubt(root, fact):
    """The verdict on a cited fact, which in a small project is the same quick or thorough."""
    quick = Checkout(root).doubt(fact)
    assert quick == Checkout(root).doubt(fact, thorough=True)
    return quick

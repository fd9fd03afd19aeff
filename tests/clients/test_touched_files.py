import pytest

from leangraph._clients.touched_files import touched_files

PATCH = "*** Begin Patch\n*** Update File: a.py\n@@\n-x\n+y\n*** Add File: my b.py\n*** End Patch"


@pytest.mark.parametrize(
    ("arguments", "names"),
    [
        ({"file_path": "a.py"}, ["a.py"]),
        ({"filePath": "a.py", "content": "my b.py"}, ["a.py"]),
        ('{"path": "a.py"}', ["a.py"]),
        ({"replacements": [{"filePath": "a.py"}, 1]}, ["a.py"]),
        ({"command": PATCH}, ["a.py", "my b.py"]),
        (PATCH, ["a.py", "my b.py"]),
        ({"command": "sed -n '1,20p' a.py && nl -ba \"my b.py\" | head"}, ["a.py", "my b.py"]),
        ({"command": "git add a.py"}, []),
        ({"path": "."}, []),
        ({"path": "x" * 5_000, "file_path": "\0", "filePath": 3}, []),
        (None, []),
    ],
)
def test_the_files_of_a_tool_call(tmp_path, arguments, names):
    for name in ("a.py", "my b.py"):
        (tmp_path / name).touch()
    assert [path.name for path in touched_files(arguments, tmp_path)] == names

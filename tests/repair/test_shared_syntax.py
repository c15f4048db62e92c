"""Rules share a file's syntax tree, and must not see each other's work in it."""

from srcpatch.repair.editing.script import parse

CODE = b'"""Words."""\nvalue = 1\n'


def test_an_edit_stays_with_its_script():
    first, second = parse(CODE), parse(CODE)
    first.replace(first.tree.body[1].value, "2")
    assert first.result() == CODE.replace(b"1", b"2")
    assert second.result() is None


def test_an_own_tree_can_be_changed():
    parse(CODE, own_tree=True).tree.body.clear()
    assert len(parse(CODE).tree.body) == 2

import pytest

import bridge
from bridge.scenarios.buildings import read_buildings


def test_only_buildings_are_read(tmp_path):
    path = tmp_path / "a.poly.xml"
    path.write_text(
        '<additional><poly id="a" type="building.yes" shape="0,0,5 4,0,5 4,3,5"/>'
        '<poly id="b" type="water" shape="0,0 1,0 1,1"/>'
        '<poly id="c" type="building" geo="1" shape="1,1 2,1 2,2 1,1"/></additional>',
        encoding="utf-8",
    )
    corners, sizes = read_buildings([path], lambda degrees: 10 * degrees)
    assert (corners[[2, 3]].tolist(), sizes.tolist()) == ([[4, 3], [10, 10]], [3, 4])
    path.write_text('<additional><poly id="a" type="building" shape="0,0 4"/></additional>', encoding="utf-8")
    with pytest.raises(bridge.InputError, match="building 'a' has no readable shape"):
        read_buildings([path], None)

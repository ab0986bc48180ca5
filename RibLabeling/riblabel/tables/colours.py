"""One colour for each rib number, the same on both sides and far from its neighbours'."""

_BY_NUMBER = (
    (255, 85, 85), (80, 200, 255), (255, 215, 50), (190, 120, 255), (90, 225, 110), (255, 140, 205),
    (60, 230, 210), (255, 150, 50), (120, 150, 255), (195, 235, 70), (240, 90, 240), (235, 190, 150),
    (40, 170, 140),
)  # fmt: skip
_CERVICAL = (255, 255, 255)
_UNNUMBERED = (185, 185, 185)


def rib_colour(label: str) -> tuple[int, int, int]:
    """Red, green and blue from 0 to 255."""
    name = label[1:]
    if name.isdigit():
        return _BY_NUMBER[int(name) - 1]
    return _CERVICAL if name == "c" else _UNNUMBERED

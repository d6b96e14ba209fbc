"""Which of Omniglot's 1,623 characters train, validate and test, in each published split."""

SPLITS = ("vinyals", "lake", "first-1050")

_VINYALS_TEST = {
    *("Kannada", "Keble", "Malayalam", "Manipuri", "Mongolian", "Oriya", "Sylheti", "Tengwar"),
    *("Old_Church_Slavonic_(Cyrillic)", "Syriac_(Serto)", "Tibetan", "ULOG"),
}
# Vinyals's validation alphabets. All five are background alphabets, so they serve every split.
_VALIDATION = {"Armenian", "Bengali", "Early_Aramaic", "Hebrew", "Mkhedruli_(Georgian)"}


def role(split: str, position: int, name: str) -> str:
    """Return ``"train"``, ``"validation"`` or ``"test"`` for one character.

    Args:
        split: One of ``SPLITS``.
        position: Its place among the sorted background, then the sorted evaluation characters.
        name: For example ``"Gurmukhi/character42"``.
    """
    alphabet, character = name.split("/")
    tested = {
        "vinyals": alphabet in _VINYALS_TEST or (alphabet == "Gurmukhi" and character[-2:] > "41"),
        "lake": position >= 964,
        "first-1050": position >= 1050,
    }
    if tested[split]:
        return "test"
    return "validation" if alphabet in _VALIDATION else "train"

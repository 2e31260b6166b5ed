"""A number with its noun."""


def counted(count: int, one: str, many: str = "") -> str:
    """Such as `1 block` or `1,024 blocks`. `many` is for a plural that does not just add an s."""
    return f"{count:,} {one if count == 1 else many or one + 's'}"

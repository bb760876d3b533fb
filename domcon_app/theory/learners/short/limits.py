"""What counts as significant, and as nearly true, for boxes and relations alike."""

# The rules of each form that a table of independent columns is expected to yield, at most.
FALSE_RULES = 0.1
# A near-rule is broken at least this many times less often than chance would have it.
NEAR_RATIO = 20


def most_exceptions(rows: int) -> int:
    """The exceptions that a near-rule may have: few enough for an expert to read."""
    return max(10, rows // 10_000)

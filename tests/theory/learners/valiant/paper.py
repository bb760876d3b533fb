"""Algorithms 1 and 2 of Sheatsley et al., word for word."""

import itertools


def candidates(domains, k):
    """Algorithm 2, with literals of min(k, n - 1) values."""
    literals = [
        [frozenset(values) for values in itertools.combinations(domain, min(k, len(domain) - 1))]
        for domain in domains
    ]
    return list(itertools.product(*literals))


def satisfies(row, clause):
    return any(value in literal for value, literal in zip(row, clause, strict=True))


def survivors(rows, clauses):
    """Algorithm 1."""
    for row in rows:
        clauses = [clause for clause in clauses if satisfies(row, clause)]
    return clauses


def accepted(domains, clauses):
    """[cell], in the order of the domains' product."""
    cells = itertools.product(*domains)
    return [all(satisfies(cell, clause) for clause in clauses) for cell in cells]

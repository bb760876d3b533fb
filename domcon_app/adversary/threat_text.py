"""A threat in plain sentences, for a reader who has not seen the editor."""

from domcon_app.adversary.threat import Limit, Threat
from domcon_app.common.wording import counted, listed
from domcon_app.data.schema import Feature, Schema

# Longer lists are cut short, so that the threat fits on a report's first page.
MOST_LISTED = 7


def describe(threat: Threat, schema: Schema) -> tuple[str, ...]:
    pairs = [(threat.limit(feature.name), feature) for feature in schema.features]
    free = [(limit, feature) for limit, feature in pairs if limit.direction != "fixed"]
    if not free or threat.max_features == 0:
        return _goal(threat), "Nothing may be changed."
    numbers = [limit for limit, feature in free if not feature.categorical]
    seen = "real rows of the same class" if threat.class_bounds else "the training rows"
    sentences = (
        _goal(threat),
        _budget(threat, numbers),
        _own_budgets(threat, numbers),
        _bounds([limit for limit, _ in free]),
        _categories(threat, sum(feature.categorical for _, feature in free)),
        _features(threat),
        _direction(pairs, "fixed", "cannot be changed"),
        _direction(pairs, "up", "can only go up"),
        _direction(pairs, "down", "can only go down"),
        f"Changed values stay within what is seen in {seen}.",
        "Empty cells stay empty." if any(feature.has_missing for _, feature in free) else "",
    )
    return tuple(filter(None, sentences))


def _goal(threat: Threat) -> str:
    rows = "a record" if threat.source_class is None else f'a "{threat.source_class}" record'
    goal = "any wrong class" if threat.target_class is None else f'"{threat.target_class}"'
    return f"The attacker alters {rows} so that the model takes it for {goal}."


def _budget(threat: Threat, numbers: list[Limit]) -> str:
    usual = sum(limit.change is None for limit in numbers)
    if not usual:
        return ""
    subject = "A number" if usual == len(numbers) else "Unless it has a limit of its own, a number"
    if threat.share is None:
        return f"{subject} may move any distance."
    if threat.scale == 0:
        return f"{subject} may not move."
    span = "its full range" if threat.full_range else "its usual range (1st to 99th percentile)"
    least = ", or by its smallest step if that is more" if threat.scale >= 1 else ""
    return f"{subject} may move by up to {100 * threat.share * threat.scale:.4g}% of {span}{least}."


def _own_budgets(threat: Threat, numbers: list[Limit]) -> str:
    own = [
        f"{limit.feature} by {_amount(limit.change * threat.scale)}"
        for limit in numbers
        if limit.change is not None
    ]
    return f"The largest changes allowed are: {listed(own, MOST_LISTED)}." if own else ""


def _bounds(limits: list[Limit]) -> str:
    bounds = []
    for limit in limits:
        if limit.low is not None and limit.high is not None:
            bounds.append(f"{limit.feature} from {_amount(limit.low)} to {_amount(limit.high)}")
        elif limit.low is not None:
            bounds.append(f"{limit.feature} at least {_amount(limit.low)}")
        elif limit.high is not None:
            bounds.append(f"{limit.feature} at most {_amount(limit.high)}")
    return f"Changes keep to these bounds: {listed(bounds, MOST_LISTED)}." if bounds else ""


def _categories(threat: Threat, count: int) -> str:
    most = threat.max_categories
    if not count:
        return ""
    if most is None or most >= count:
        return "Any category may be swapped for another."
    if most == 0:
        return "No category may be changed."
    return f"At most {counted(most, 'category', 'categories')} of a record may be changed."


def _features(threat: Threat) -> str:
    most = threat.max_features
    if most is None:
        return ""
    return f"At most {counted(most, 'feature')} may be changed in all."


def _direction(pairs: list[tuple[Limit, Feature]], direction: str, words: str) -> str:
    names = [
        feature.name + " (in its listed order)" * (feature.categorical and direction != "fixed")
        for limit, feature in pairs
        if limit.direction == direction
    ]
    return f"{listed(names, MOST_LISTED)} {words}." if names else ""


def _amount(number: float) -> str:
    return f"{number:,.12g}"

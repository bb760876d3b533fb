"""A threat in plain sentences, for a reader who has not seen the editor."""

from collections.abc import Collection

from domcon_app.adversary.threat import Limit, Threat
from domcon_app.common.wording import counted, listed
from domcon_app.data.schema import Feature, Schema

# Longer lists are cut short, so that the threat fits on a report's first page.
MOST_LISTED = 7


def describe(threat: Threat, schema: Schema, derived: Collection[str] = ()) -> tuple[str, ...]:
    """`derived` names the features that the theory's formulas work out."""
    follow = [name for name in schema.names if name in derived and not threat.paper_counting]
    named = {limit.feature for limit in threat.limits}
    pairs = [
        (threat.limit(feature.name), feature)
        for feature in schema.features
        if feature.name in named or (threat.others == "free" and feature.name not in follow)
    ]
    free = [(limit, feature) for limit, feature in pairs if limit.direction != "fixed"]
    blanks = [limit.feature for limit, _ in pairs if limit.may_blank]
    if not (free or blanks) or threat.max_features == 0:
        return _goal(threat), "Nothing may be changed."
    numbers = [limit for limit, feature in free if not feature.categorical]
    steered = [limit.feature for limit, _ in free if limit.feature not in follow]
    alike = _alike(threat, numbers)
    ways = [pair for pair in pairs if not (alike and pair[0] in numbers)]
    subject = "Values that the attacker sets" if follow else "Changed values"
    seen = "real rows of the same class" if threat.class_bounds else "the training rows"
    sentences = (
        _goal(threat),
        f"Only {_listed(steered)} can be changed." if steered and threat.others == "fixed" else "",
        _budget(threat, [limit for limit in numbers if limit.feature not in follow]),
        alike or _own_budgets(threat, numbers),
        _bounds([limit for limit, _ in free]),
        _moves([limit for limit, _ in free]),
        _categories(threat, [limit for limit, feature in free if feature.categorical]),
        _features(threat),
        _direction(pairs, "fixed", "cannot be changed"),
        _direction(ways, "up", "can only go up"),
        _direction(ways, "down", "can only go down"),
        f"{_listed(blanks)} may be left blank." if blanks else "",
        f"Changes are tied: {_listed(threat.ties)}." if threat.ties else "",
        *_costs(threat, pairs),
        f"Formulas work out {_listed(follow)} again after every change." if follow else "",
        f"{subject} stay within what is seen in {seen}.",
        "Empty cells stay empty." if any(feature.has_missing for _, feature in free) else "",
    )
    return tuple(filter(None, sentences))


def _listed(items: Collection[str], link: str = "and") -> str:
    return listed(list(items), MOST_LISTED, link)


def _goal(threat: Threat) -> str:
    sources = _listed([f'"{threat.title(name)}"' for name in threat.sources], "or")
    rows = f"a record of class {sources}" if sources else "a record"
    target = threat.target_class
    goal = "any wrong class" if target is None else f'"{threat.title(target)}"'
    return f"The attacker alters {rows} so that the model takes it for {goal}."


def _budget(threat: Threat, numbers: list[Limit]) -> str:
    usual = sum(not limit.change_text for limit in numbers)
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


def _alike(threat: Threat, numbers: list[Limit]) -> str:
    """One sentence for numbers that all go one way by the same amount; else none."""
    if len({(limit.direction, limit.change_text) for limit in numbers}) != 1:
        return ""
    first, names = numbers[0], _listed([limit.feature for limit in numbers])
    if first.direction == "free" or not first.change_text:
        return ""
    each, most = "each " * (len(numbers) > 1), "up to " * (not first.unlimited)
    return f"{names} can only go {first.direction}, {each}by {most}{_largest(threat, first)}."


def _own_budgets(threat: Threat, numbers: list[Limit]) -> str:
    own = [f"{one.feature} by {_largest(threat, one)}" for one in numbers if one.change_text]
    return f"The largest changes allowed are: {_listed(own)}." if own else ""


def _largest(threat: Threat, limit: Limit) -> str:
    if limit.own_share is not None:
        return f"{_amount(100 * limit.own_share * threat.scale)}% of its own value"
    return "any amount" if limit.change is None else _amount(limit.change * threat.scale)


def _bounds(limits: list[Limit]) -> str:
    bounds = []
    for limit in limits:
        if limit.low is not None and limit.high is not None:
            bounds.append(f"{limit.feature} from {_amount(limit.low)} to {_amount(limit.high)}")
        elif limit.low is not None:
            bounds.append(f"{limit.feature} at least {_amount(limit.low)}")
        elif limit.high is not None:
            bounds.append(f"{limit.feature} at most {_amount(limit.high)}")
    return f"Changes keep to these bounds: {_listed(bounds)}." if bounds else ""


def _moves(limits: list[Limit]) -> str:
    moves = [
        f"{limit.feature} only to {_listed(limit.to, 'or') or 'itself'}"
        for limit in limits
        if limit.to is not None
    ]
    return f"The attacker may change {'; '.join(moves)}." if moves else ""


def _costs(threat: Threat, pairs: list[tuple[Limit, Feature]]) -> tuple[str, str]:
    own = []
    for limit, feature in pairs:
        if limit.cost is not None:
            what = "a change of" if feature.categorical else "each unit of"
            own.append(f"{what} {feature.name} costs {_amount(limit.cost)}")
        if limit.blank_cost is not None:
            own.append(f"a blank {feature.name} costs {_amount(limit.blank_cost)}")
    if threat.max_cost is None and not own:
        return "", ""
    budget = "" if threat.max_cost is None else _amount(threat.max_cost)
    prices = _listed(own)
    if any(limit.cost is None and limit.direction != "fixed" for limit, _ in pairs):
        usual = "a number's usual range costs 1, as does a category"
        prices = f"{prices}; otherwise {usual}" if own else usual
    return (
        f"An attack may cost at most {budget}." if budget else "",
        f"{prices[0].upper()}{prices[1:]}." if prices else "",
    )


def _categories(threat: Threat, limits: list[Limit]) -> str:
    most, count = threat.max_categories, len(limits)
    if not count:
        return ""
    if most is None or most >= count:
        open_ = all(limit.to is None for limit in limits) and threat.others == "free"
        return "Any category may be swapped for another." if open_ else ""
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
    return f"{_listed(names)} {words}." if names else ""


def _amount(number: float) -> str:
    return f"{number:,.12g}"

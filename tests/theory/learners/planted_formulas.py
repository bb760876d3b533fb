"""Made-up tables with one worked-out column, for each family of formulas."""

import numpy as np

from tests.build import table


def raw(rows, rng):
    """Inputs as people record them. Several rise together, as real ones do."""
    size = rng.normal(size=rows)

    def grown(middle, spread):
        return middle * np.exp(spread * (0.7 * size + 0.7 * rng.normal(size=rows)))

    return {
        "weight": grown(75, 0.18).round(1),
        "height": grown(170, 0.06).round(),
        "price": grown(20, 0.9).round(2) + 0.5,
        "count": rng.integers(1, 40, rows).astype(float),
        "visits": rng.poisson(2.5, rows).astype(float),
        "sent": grown(900, 1.2).round() + 1,
        "received": grown(1400, 1.0).round() + 1,
        "lost": grown(300, 0.8).round(),
        "fee": (rng.random(rows) < 0.3) * grown(5, 0.5).round(2),
        "toll": (rng.random(rows) < 0.02) * grown(6, 0.3).round(2),
        "share": rng.uniform(0, 0.4, rows).round(2),
        "seconds": grown(30, 1.1).round(3),
        "plan": rng.choice(["basic", "plus", "pro"], rows, p=[0.5, 0.3, 0.2]),
        "region": rng.choice(["east", "north", "south", "west"], rows),
    }


def _per_visit(c, otherwise):
    return np.where(c["visits"] > 0, (c["sent"] / c["visits"].clip(1)).round(2), otherwise)


# What the search should write, and how the column is made.
FORMULAS = {
    "y = sent + received + lost": lambda c: c["sent"] + c["received"] + c["lost"],
    "y = price + fee + toll": lambda c: (c["price"] + c["fee"] + c["toll"]).round(2),
    "y = sent - received": lambda c: c["sent"] - c["received"],
    "y = (sent + 2 * received) / 3": lambda c: ((c["sent"] + 2 * c["received"]) / 3).round(1),
    "y = 0.17 * seconds": lambda c: (0.17 * c["seconds"]).round(2),
    "y = 1.8 * weight + 32": lambda c: (1.8 * c["weight"] + 32).round(2),
    "y = price * count": lambda c: (c["price"] * c["count"]).round(2),
    "y = price * count + fee": lambda c: (c["price"] * c["count"] + c["fee"]).round(2),
    "y = price * count * (1 - share)": lambda c: (c["price"] * c["count"] * (1 - c["share"])).round(
        2
    ),
    "y = 10000 * weight / height ^ 2": lambda c: (1e4 * c["weight"] / c["height"] ** 2).round(1),
    "y = weight * price / 405": lambda c: (c["weight"] * c["price"] / 405).round(4),
    "y = 100 * sent / (sent + received)": lambda c: (
        100 * c["sent"] / (c["sent"] + c["received"])
    ).round(1),
    "y = (sent - received) / (sent + received)": lambda c: (
        (c["sent"] - c["received"]) / (c["sent"] + c["received"])
    ).round(3),
    "y = lost / (sent + received + lost)": lambda c: (
        c["lost"] / (c["sent"] + c["received"] + c["lost"])
    ).round(4),
    "y = 8 * (sent + received) / seconds": lambda c: np.float32(
        8 * (c["sent"] + c["received"]) / c["seconds"]
    ),
    "y = sqrt(weight) * sqrt(height) / 60": lambda c: np.sqrt(
        c["weight"] * c["height"] / 3600
    ).round(3),
    "y = 0.007184 * weight ^ 0.425 * height ^ 0.725": lambda c: (
        0.007184 * c["weight"] ** 0.425 * c["height"] ** 0.725
    ).round(6),
    "y = sqrt(sent ^ 2 + received ^ 2)": lambda c: np.hypot(c["sent"], c["received"]).round(2),
    "y = log(sent + 1)": lambda c: np.log1p(c["sent"]).round(4),
    "y = log10(sent + received)": lambda c: np.log10(c["sent"] + c["received"]).round(3),
    "y = 10 * (log10(sent) - log10(received))": lambda c: (
        10 * np.log10(c["sent"] / c["received"])
    ).round(2),
    "y = max(sent, received)": lambda c: np.maximum(c["sent"], c["received"]),
    "y = min(sent, received, lost)": lambda c: np.minimum(
        np.minimum(c["sent"], c["received"]), c["lost"]
    ),
    "y = max(sent - lost, 0)": lambda c: (c["sent"] - c["lost"]).clip(0),
    "y = min(0.15 * sent, 250)": lambda c: np.minimum(0.15 * c["sent"], 250).round(2),
    "y = abs(sent - received)": lambda c: np.abs(c["sent"] - c["received"]),
    "y = sent / count": lambda c: (c["sent"] / c["count"]).round(),
    "y = floor(sent / count)": lambda c: c["sent"] // c["count"],
    "y = ceil(seconds / 6)": lambda c: np.ceil(c["seconds"] / 6),
    "y = sent / visits, or 0 where undefined": lambda c: _per_visit(c, 0),
    "y = sent / visits, or -1 where undefined": lambda c: _per_visit(c, -1),
    "y = sent / visits, or missing where undefined": lambda c: _per_visit(c, np.nan),
    "if plan = pro then y = 120 * price": lambda c: (120 * c["price"] * (c["plan"] == "pro")).round(
        1
    ),
    "if plan = pro then y = price * count": lambda c: np.where(
        c["plan"] == "pro", c["price"] * c["count"], np.roll(c["price"] * c["count"], 1)
    ).round(2),
    "if plan = basic then y = price + fee; if plan in {plus, pro} then y = 0.8 * price": lambda c: (
        np.where(c["plan"] == "basic", c["price"] + c["fee"], 0.8 * c["price"]).round(2)
    ),
}


def planted(text, rows=1000, seed=0, exceptions=0.0, gaps=0.0):
    rng = np.random.default_rng(seed)
    columns = raw(rows, rng)
    columns["price"] = columns["price"].round(2)
    y = np.asarray(FORMULAS[text](columns), dtype=float)
    wrong = rng.permutation(rows)[: int(exceptions * rows)]
    y[wrong] = rng.choice(y, len(wrong))
    columns["y"] = y
    for cells in columns.values():
        if cells.dtype == float:
            cells[rng.random(rows) < gaps] = np.nan
    return table(columns)

"""Synthetic network flows that obey planted rules: the built-in example, and a test bed."""

from collections.abc import Iterator

import numpy as np
import pandas as pd

ROWS = 6_000
PIECE = 250_000

PROTOCOLS = ("icmp", "tcp", "udp")
SERVICES = ("dns", "echo", "ftp", "http", "mail", "ntp", "ssh")
FLAGS = ("REJ", "S0", "SF")

# What follows has one row, or one entry, for each class.
CLASSES = ("normal", "flood", "scan", "guessing")
SHARE = (0.50, 0.20, 0.16, 0.14)
SERVICE = (
    (0.14, 0.04, 0.12, 0.38, 0.14, 0.06, 0.12),
    (0.18, 0.18, 0.04, 0.38, 0.04, 0.14, 0.04),
    (0.10, 0.10, 0.16, 0.26, 0.14, 0.06, 0.18),
    (0.00, 0.00, 0.28, 0.22, 0.16, 0.00, 0.34),
)
TCP_FLAG = ((0.04, 0.03, 0.93), (0.12, 0.48, 0.40), (0.46, 0.26, 0.28), (0.07, 0.03, 0.90))
LOGGED_IN = (0.75, 0.15, 0.10, 0.20)
# The medians of log-normal spreads.
SECONDS = (6.0, 2.5, 0.8, 11.0)
PACKETS_OUT = (16.0, 55.0, 5.0, 22.0)
REPLIES_A_PACKET = (1.1, 0.3, 0.6, 0.8)
PACKET_SIZE = (480.0, 220.0, 130.0, 200.0)
# The means of shares.
RETRANSMITTED = (0.10, 0.40, 0.45, 0.20)
ERROR_RATE = (0.14, 0.36, 0.50, 0.40)


def generate_flows(rows: int = ROWS, seed: int = 0) -> pd.DataFrame:
    return pd.concat(flow_pieces(rows, seed), ignore_index=True)


def flow_pieces(rows: int, seed: int) -> Iterator[pd.DataFrame]:
    """The rows of `generate_flows`, a piece at a time, for tables larger than memory."""
    rng = np.random.default_rng(seed)
    for start in range(0, max(rows, 1), PIECE):
        yield _piece(min(PIECE, rows - start), rng)


def _piece(rows: int, rng: np.random.Generator) -> pd.DataFrame:
    label = rng.choice(len(CLASSES), rows, p=SHARE)

    def pick(shares: tuple[tuple[float, ...], ...]) -> np.ndarray:
        return (rng.random((rows, 1)) >= np.cumsum(shares, axis=1)[label, :-1]).sum(axis=1)

    def spread(medians: tuple[float, ...], sigma: float, most: float) -> np.ndarray:
        return np.minimum(np.take(medians, label) * rng.lognormal(0, sigma, rows), most)

    def share(means: tuple[float, ...], weight: float) -> np.ndarray:
        mean = np.take(means, label)
        return rng.beta(weight * mean, weight * (1 - mean))

    def chance(probability: float | np.ndarray) -> np.ndarray:
        return rng.random(rows) < probability

    def yes_no(flags: np.ndarray) -> pd.Categorical:
        return pd.Categorical.from_codes(flags.astype(np.int8), ("no", "yes"))

    service = pd.Categorical.from_codes(pick(SERVICE), SERVICES)
    has_login = service.isin(("ftp", "http", "mail", "ssh"))
    tcp = has_login | ((service == "dns") & chance(0.3))
    protocol = np.select([service == "echo", tcp], [0, 1], 2)
    flag = pd.Categorical.from_codes(np.where(tcp, pick(TCP_FLAG), FLAGS.index("SF")), FLAGS)
    encrypted = (service == "ssh") | (has_login & chance(np.where(service == "http", 0.55, 0.35)))
    plain_web = (service == "http") & ~encrypted
    logged_in = has_login & (flag == "SF") & ~plain_web & chance(np.take(LOGGED_IN, label))
    packets_out = np.ceil(spread(PACKETS_OUT, 0.6, 400)).astype(np.int64)
    replies = np.ceil(packets_out * spread(REPLIES_A_PACKET, 0.45, 3)).astype(np.int64)
    packets_in = np.where(flag == "S0", 0, replies)
    packets = packets_out + packets_in
    packet_size = 40 + spread(PACKET_SIZE, 0.55, 1460).astype(np.int64)
    return pd.DataFrame(
        {
            "protocol": pd.Categorical.from_codes(protocol, PROTOCOLS),
            "service": service,
            "flag": flag,
            "encrypted": yes_no(encrypted),
            "logged_in": yes_no(logged_in),
            "duration": spread(SECONDS, 0.8, 120).round(2),
            "packets_out": packets_out,
            "packets_in": packets_in,
            "packets": packets,
            "retransmits": rng.binomial(packets_out, share(RETRANSMITTED, 3)),
            "packet_size": packet_size,
            "bytes": packets * packet_size,
            # Systems start a packet at 64 or at 128, and it loses one at each of up to 20 hops.
            "ttl": np.where(chance(0.6), 64, 128) - rng.integers(0, 21, rows),
            "error_rate": share(ERROR_RATE, 9).round(2),
            "label": pd.Categorical.from_codes(label, CLASSES),
        }
    )
